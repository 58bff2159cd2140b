import { execFileSync } from "node:child_process";
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { faultsOf, shaped } from "./description.ts";
import { HostedRepo } from "./repository.ts";
import { NOT_FOUND, type Reply, ROUTES } from "./routes.ts";

export const TOKEN = "made-up-token-0123456789abcdef";
const PREFIX = "/api/v3";

/** An answer in place of the real one. With `after`, the request takes effect all the same. */
export interface Mishap {
  status: number;
  message?: string;
  headers?: Record<string, string>;
  after?: boolean;
}

const MATCHERS = Object.entries(ROUTES).map(([key, handle]) => {
  const route = key.replace(" ", " /repos/{owner}/{repo}");
  return { route, handle, pattern: new RegExp(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`) };
});

function paged([status, items, wrap]: Reply, url: URL, headers: Record<string, string>): Reply {
  if (!Array.isArray(items)) return [status, items];
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), 100);
  const page = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", `${page + 1}`);
  if (items.length > page * size) headers.link = `<${next}>; rel="next"`;
  const slice = items.slice((page - 1) * size, page * size);
  return [status, wrap ? { total_count: items.length, [wrap]: slice } : slice];
}

/** GitHub's REST API on loopback, at an Enterprise Server's path, over real bare repositories. */
export class GitHubStandIn {
  readonly repos = new Map<string, HostedRepo>();
  /** Each as `METHOD path?query status`. */
  readonly requests: string[] = [];
  readonly bodies: string[] = [];
  /** The exchanges that GitHub's OpenAPI description does not allow. */
  readonly faults: string[] = [];
  quota = { limit: 5000, remaining: 5000, reset: Math.ceil(Date.now() / 1000) + 3600 };
  /** How far its clock is ahead of this machine's. */
  aheadMs = 0;
  /** Sees `METHOD path` before each request is served. */
  intercept: (request: string) => Mishap | undefined | Promise<Mishap | undefined> = () => undefined;
  url = "";
  private readonly dir = mkdtempSync(join(tmpdir(), "omh-github-"));
  private readonly server = createServer((request, response) =>
    this.serve(request, response).catch((error) => {
      if (!request.readableAborted) this.faults.push(`${request.url}: ${error.stack}`);
      response.destroy();
    }),
  );

  async start(): Promise<this> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}${PREFIX}`;
    return this;
  }

  stop(): void {
    this.server.close().closeAllConnections();
    rmSync(this.dir, { recursive: true, force: true });
  }

  get env() {
    return { GITHUB_API_URL: this.url, GH_ENTERPRISE_TOKEN: TOKEN };
  }

  /** Hosts a copy of a checkout, and makes that its `origin`. */
  addRepo(slug: string, checkout: string): HostedRepo {
    const gitDir = join(this.dir, `${slug}.git`);
    const git = (...args: string[]) =>
      execFileSync("git", args, { cwd: checkout, env: { PATH: process.env.PATH } });
    git("clone", "-q", "--bare", ".", gitDir);
    git("remote", "add", "origin", gitDir);
    git("fetch", "-q", "origin");
    const repo = new HostedRepo(slug, gitDir, () => this.now().toISOString().replace(/\.\d+/, ""));
    this.repos.set(slug, repo);
    return repo;
  }

  /** Sends the webhook for a comment, and returns the receiver's status. */
  async deliver(port: number, secret: string, repo: HostedRepo, comment: object, action = "created") {
    const body = JSON.stringify({ action, comment, repository: { full_name: repo.slug } });
    const headers = {
      "content-type": "application/json",
      "x-github-event": "issue_comment",
      "x-hub-signature-256": `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`,
    };
    return (await fetch(`http://127.0.0.1:${port}/`, { method: "POST", headers, body })).status;
  }

  private now(): Date {
    return new Date(Date.now() + this.aheadMs);
  }

  private answer(line: string, url: URL, body: unknown, headers: Record<string, string>): Reply {
    if (line === "GET /user") return [200, shaped("public-user", { login: "omh-bot" })];
    const found = MATCHERS.find(({ pattern }) => pattern.test(line));
    if (!found) throw new Error("the stand-in has no such route");
    const groups = Object.entries(found.pattern.exec(line)!.groups!);
    const path = Object.fromEntries(groups.map(([name, value]) => [name, decodeURIComponent(value)]));
    const repo = this.repos.get(`${path.owner}/${path.repo}`.toLowerCase());
    const query = Object.fromEntries(url.searchParams);
    const reply = paged(repo ? found.handle({ repo, path, query, body }) : NOT_FOUND, url, headers);
    this.faults.push(...faultsOf(found.route, Object.keys(query), body, reply[0], reply[1]));
    return reply;
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url!, this.url);
    const line = `${request.method} ${url.pathname.slice(PREFIX.length)}`;
    const sent = await text(request);
    this.bodies.push(sent);
    if (`${url}${sent}`.includes(TOKEN)) this.faults.push(`${line} holds the token`);
    let mishap = await this.intercept(line);
    if (request.headers.authorization !== `token ${TOKEN}`)
      mishap = { status: 401, message: "Bad credentials" };
    else if (this.quota.remaining === 0) mishap = { status: 403, message: "API rate limit exceeded" };

    const headers: Record<string, string> = { "content-type": "application/json; charset=utf-8" };
    const isServed = !mishap || mishap.after;
    let [status, body] = isServed
      ? this.answer(line, url, sent ? JSON.parse(sent) : undefined, headers)
      : [0];
    if (mishap) [status, body] = [mishap.status, { message: mishap.message ?? "Something went wrong" }];
    const json = JSON.stringify(body);
    if (request.method === "GET" && status === 200) {
      headers.etag = `W/"${createHash("sha1").update(json).digest("hex")}"`;
      if (request.headers["if-none-match"] === headers.etag) status = 304;
    }
    if (status !== 304 && this.quota.remaining > 0) this.quota.remaining--;
    for (const [name, value] of Object.entries(this.quota)) headers[`x-ratelimit-${name}`] = `${value}`;
    this.requests.push(`${line}${url.search} ${status}`);
    response.writeHead(status, { ...headers, date: this.now().toUTCString(), ...mishap?.headers });
    response.end(status === 304 ? undefined : json);
  }
}
