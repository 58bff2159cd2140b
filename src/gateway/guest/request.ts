import type { IncomingHttpHeaders } from "node:http";
import type { Endpoint } from "./hosts.ts";

/** What policy sees of a request. */
export interface Request {
  endpoint: Endpoint;
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
}

/** What to send on in its place. */
export interface Forward {
  why: string;
  url: URL;
  headers: IncomingHttpHeaders;
  /** `stream` passes the body as it comes, and a function is given all of it first. */
  body: "none" | "stream" | ((body: Buffer) => Buffer);
  /** What the gateway added, and so must not come back. */
  secret?: string | undefined;
  followsRedirects?: boolean;
}
