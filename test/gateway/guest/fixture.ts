import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "node:tls";
import { makeDirectory } from "../../../src/core/files.ts";
import { jsonStore } from "../../../src/core/store.ts";
import { authorityCertificate, newKey } from "../../../src/gateway/guest/certificates.ts";
import {
  AUTHORITY_FILE,
  GRANT_FORMAT,
  type Grant,
  type ProviderRoute,
  ROOTS_FILE,
} from "../../../src/gateway/guest/grant.ts";
import { COMPANY_CA } from "../servers.ts";

export const KEY = "sk-made-up-real-key";
export const PLACEHOLDER = "omh-placeholder-1";

export function grantOf(parts: Partial<Grant> = {}): Grant {
  return {
    session: "s01",
    socket: "one",
    open: false,
    listed: [],
    implied: [],
    login: [],
    routes: [],
    upstream: {},
    ...parts,
  };
}

export function provider(url: string, key = KEY): ProviderRoute {
  return {
    kind: "provider",
    url,
    variable: "KEY",
    placeholder: PLACEHOLDER,
    key,
    header: "x-api-key: {{key}}",
  };
}

export interface Asking {
  method?: string;
  headers?: OutgoingHttpHeaders;
  body?: string;
  socket?: string;
}

const GATEWAY_KEY = newKey();
const GATEWAY_CA = await authorityCertificate(GATEWAY_KEY);

/** The folders of a gateway, and a client that speaks to it as a sandbox's relay does. */
export class GatewayFolders {
  private readonly dir = mkdtempSync(join(tmpdir(), "omh-gw-"));
  readonly grants = join(this.dir, "grants");
  readonly traffic = join(this.dir, "traffic");
  readonly sockets = join(this.dir, "sockets");

  constructor() {
    for (const folder of [this.grants, this.sockets]) makeDirectory(folder);
    writeFileSync(join(this.grants, AUTHORITY_FILE), GATEWAY_KEY);
    writeFileSync(join(this.grants, ROOTS_FILE), COMPANY_CA);
  }

  async grant(parts: Partial<Grant>): Promise<void> {
    const grant = grantOf(parts);
    jsonStore<Grant>(GRANT_FORMAT).write(join(this.grants, `${grant.session}.json`), grant);
    while (!existsSync(join(this.sockets, grant.socket))) await sleep(5);
  }

  async connect(target: string, socket = "one"): Promise<{ status: number; reason: string; stream: Socket }> {
    const asked = request({
      socketPath: join(this.sockets, socket),
      method: "CONNECT",
      path: target,
      agent: false,
    });
    const [answer, stream, head] = await once(asked.end(), "connect");
    stream.on("error", () => {}).unshift(head);
    return { status: answer.statusCode, reason: answer.statusMessage, stream };
  }

  /** Resolves at the head of the answer. */
  async open(
    address: string,
    { method, headers, body, socket = "one" }: Asking = {},
  ): Promise<IncomingMessage> {
    const { protocol, hostname, port } = new URL(address);
    let way: object = { socketPath: join(this.sockets, socket), path: address, agent: false };
    if (protocol === "https:") {
      const { stream, status, reason } = await this.connect(`${hostname}:${port || 443}`, socket);
      if (status !== 200) throw new Error(`${status} ${reason}`);
      const secure = connect({ socket: stream, host: hostname, ca: GATEWAY_CA });
      way = { createConnection: () => secure, path: address.replace(/^https:\/\/[^/]+/, "") };
    }
    const asked = request({ ...way, method: method ?? (body ? "POST" : "GET"), headers });
    return (await once(asked.on("error", () => {}).end(body), "response"))[0];
  }

  async ask(address: string, asking?: Asking) {
    const answer = await this.open(address, asking);
    return { status: answer.statusCode, headers: answer.headers, body: (await answer.toArray()).join("") };
  }

  remove(): void {
    rmSync(this.dir, { recursive: true, force: true });
  }
}
