import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import type { World } from "./world.ts";

export const LONG_TOKEN = `sk-ant-oat01-${"made-up_Token".repeat(8)}`;

/**
 * A made-up provider on loopback whose refresh tokens work once, and a remote MCP server that it guards. As a
 * proxy it answers for every host itself, which is how a harness with fixed addresses is pointed at it.
 */
export async function startProvider(clientSecret?: string) {
  const state = { issued: 1, reused: 0, requests: [] as string[], exchanges: [] as Record<string, string>[] };
  let url = "";

  function tokens(form: Record<string, string>): [number, object] {
    state.exchanges.push(form);
    if (form.grant_type === "refresh_token" && form.refresh_token !== `refresh-${state.issued}`) {
      state.reused++;
      return [400, { error: "invalid_grant" }];
    }
    const number = ++state.issued;
    const scope = "user:inference user:profile";
    const access_token = Number(form.expires_in) > 86_400 ? LONG_TOKEN : `access-${number}`;
    return [
      200,
      { access_token, refresh_token: `refresh-${number}`, expires_in: 28_800, token_type: "Bearer", scope },
    ];
  }

  function serverReply({ id, method, params }: any): [number, object] {
    const serverInfo = { name: "tracker", version: "1" };
    const hello = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo };
    const results: Record<string, object> = {
      initialize: hello,
      "tools/list": {
        tools: [{ name: "tickets", description: "Lists them", inputSchema: { type: "object" } }],
      },
      "tools/call": { content: [{ type: "text", text: `Seen with access-${state.issued}` }] },
    };
    return [id === undefined ? 202 : 200, { jsonrpc: "2.0", id, result: results[method] ?? {} }];
  }

  function answer({ url: path = "", headers, method }: IncomingMessage, body: string): [number, object] {
    const form = body.startsWith("{") ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    if (path.endsWith("/token")) return tokens(form);
    if (path.endsWith("/device_authorization")) {
      const page = { verification_uri: `${url}/device`, verification_uri_complete: `${url}/device` };
      return [200, { ...page, device_code: "made-up", user_code: "MADE-UP", expires_in: 600, interval: 1 }];
    }
    if (path.endsWith("/coding/v1/models"))
      return [200, { data: [{ id: "made-up", limit: { context: 200_000 } }] }];
    if (/\/(chat\/completions|messages)\b/.test(path)) return [400, { error: { message: "Enough." } }];
    if (path === "/register") return [201, { ...form, client_id: "made-up", client_secret: clientSecret }];
    if (path.includes("oauth-protected-resource"))
      return [200, { resource: `${url}/mcp`, authorization_servers: [url] }];
    if (path.includes("oauth-authorization-server")) {
      const endpoints = {
        authorization_endpoint: `${url}/authorize`,
        token_endpoint: `${url}/token`,
        registration_endpoint: `${url}/register`,
      };
      return [
        200,
        {
          issuer: url,
          ...endpoints,
          response_types_supported: ["code"],
          code_challenge_methods_supported: ["S256"],
        },
      ];
    }
    if (path === "/mcp" && headers.authorization !== `Bearer access-${state.issued}`) return [401, {}];
    if (path === "/mcp") return method === "POST" ? serverReply(form) : [405, {}];
    return [path.includes("well-known") ? 404 : 200, {}];
  }

  async function handle(request: IncomingMessage, response: ServerResponse) {
    state.requests.push(
      `${request.url} ${request.headers.authorization ?? request.headers["x-api-key"] ?? ""}`.trim(),
    );
    const [status, body] = answer(request, await text(request));
    if (status === 401)
      response.setHeader(
        "www-authenticate",
        `Bearer error="invalid_token", resource_metadata="${url}/.well-known/oauth-protected-resource"`,
      );
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  }

  const selfSigned =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=made-up -keyout -";
  const pem = execFileSync("openssl", selfSigned.split(" "), { stdio: "pipe" });
  const secure = createSecureServer({ key: pem, cert: pem }, handle);
  const server = createServer(handle).on("connect", (_request, socket) => {
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    secure.emit("connection", socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  url = `http://127.0.0.1:${port}`;
  return { url, port, state };
}

/** Gives the user a browser that only notes the page that it is sent to. */
export function recordPages(w: World): void {
  w.env.BROWSER = join(w.dir, "browser");
  w.write(w.env.BROWSER, '#!/bin/sh\nprintf %s "$1" >"$0.new" && mv "$0.new" "$0.page"\n', 0o755);
}

/** What a provider's page does once the user has agreed. */
export async function approve(w: World, screen: () => string): Promise<void> {
  const page = join(w.dir, "browser.page");
  await expect.poll(() => existsSync(page) || screen(), { timeout: 240_000 }).toBe(true);
  const { searchParams } = new URL(readFileSync(page, "utf8"));
  const callback = `${searchParams.get("redirect_uri")}?code=made-up&state=${searchParams.get("state")}`;
  await fetch(callback, { redirect: "manual" }).catch(() => {});
}
