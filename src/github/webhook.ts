import { once } from "node:events";
import { createServer, type IncomingMessage, type Server } from "node:http";
import { buffer } from "node:stream/consumers";
import { verify } from "@octokit/webhooks-methods";
import { ignoredAs } from "../core/debug.ts";
import { messageOf, OmhError } from "../core/errors.ts";
import { type Comment, commentFrom } from "./comments.ts";

/** A comment is at most 65,536 characters, and comes with its issue and repository. */
const LARGEST_BYTES = 2 * 1024 * 1024;

/** `comment` is set for a new comment. Any other event only says that the repository has changed. */
export type OnDelivery = (slug: string, comment: Comment | undefined) => void;

async function receive(request: IncomingMessage, secret: string, deliver: OnDelivery): Promise<number> {
  const { method, headers } = request;
  if (method !== "POST") return 405;
  if (!headers["content-length"]) return 411;
  if (Number(headers["content-length"]) > LARGEST_BYTES) return 413;
  const body = (await buffer(request)).toString();
  const signature = String(headers["x-hub-signature-256"] ?? "");
  if (!body || !signature || !(await verify(secret, body, signature))) return 401;

  const isForm = headers["content-type"]?.includes("x-www-form-urlencoded");
  const event = JSON.parse(isForm ? (new URLSearchParams(body).get("payload") ?? "") : body);
  const isNewComment = headers["x-github-event"] === "issue_comment" && event.action === "created";
  if (event.repository)
    deliver(event.repository.full_name.toLowerCase(), isNewComment ? commentFrom(event.comment) : undefined);
  return 202;
}

/** Listens on loopback. Whatever exposes it to GitHub also supplies TLS. */
export async function receiveWebhooks(port: number, secret: string, deliver: OnDelivery): Promise<Server> {
  const server = createServer(
    { requestTimeout: 10_000, headersTimeout: 10_000 },
    async (request, response) => {
      const status = await receive(request, secret, deliver).catch(ignoredAs(400));
      response.writeHead(status, { connection: "close" }).end();
    },
  );
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
    return server;
  } catch (error) {
    throw new OmhError("program_failed", `the webhook receiver cannot listen on port ${port}`, {
      evidence: messageOf(error),
      remedy: "Choose another: omh config set daemon.webhook_port <port>",
    });
  }
}
