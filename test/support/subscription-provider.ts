import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const HOSTS = [
  ...["api.anthropic.com", "platform.claude.com", "chatgpt.com", "auth.openai.com", "api.openai.com"],
  ...[
    "oauth2.googleapis.com",
    "www.googleapis.com",
    "cloudcode-pa.googleapis.com",
    "api.kimi.com",
    "auth.kimi.com",
  ],
];
const LIFE_SECONDS = 28_800;
const ACCOUNT = { chatgpt_account_id: "made-up", chatgpt_plan_type: "pro", chatgpt_user_id: "user-ada" };

export function openAiToken(signature: string, ends: number): string {
  const claims = {
    exp: Math.round(ends / 1000),
    email: "ada@example.com",
    "https://api.openai.com/auth": ACCOUNT,
  };
  const parts = [{ alg: "RS256" }, claims].map((part) =>
    Buffer.from(JSON.stringify(part)).toString("base64url"),
  );
  return [...parts, signature].join(".");
}

/** What the harnesses ask before they ask a model, by how the path ends. */
const LOOKUPS: Record<string, object> = {
  "/accounts/check": {
    accounts: [
      {
        id: "made-up",
        workspace_backend_origin: "https://chatgpt.com",
        account_routing_override: "NO_CONSTRAINT",
      },
    ],
  },
  "/tokeninfo": { scope: "https://www.googleapis.com/auth/cloud-platform", expires_in: LIFE_SECONDS },
  "/userinfo": { email: "ada@example.com" },
  ":loadCodeAssist": { currentTier: { id: "standard-tier" }, cloudaicompanionProject: "made-up" },
  ":listExperiments": {},
  ":retrieveUserQuota": {},
  ":fetchAdminControls": {},
  ":recordCodeAssistMetrics": {},
  "/files": { id: "uploaded" },
};

export interface Received {
  url: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/**
 * A proxy on loopback that answers for the providers' real hosts and lets nothing out. A refresh token works
 * once, and the login is ended by `revoked` in a token's name. `modelUrl` answers the model requests.
 */
export async function startSubscriptionProvider(modelUrl: string) {
  const received: Received[] = [];
  const renewals: (Received & { token: string })[] = [];

  function renewal(request: Received): [number, object] {
    const { body, url } = request;
    const token = body.startsWith("{")
      ? JSON.parse(body).refresh_token
      : new URLSearchParams(body).get("refresh_token");
    const isSpent = renewals.some((earlier) => earlier.token === token);
    const number = renewals.push({ ...request, token });
    const isOpenAi = url.includes("openai");
    if (isSpent || token.endsWith("revoked")) {
      const message = "Your refresh token has already been used to generate a new access token.";
      return isOpenAi
        ? [401, { error: { message, code: "refresh_token_reused" } }]
        : [400, { error: "invalid_grant" }];
    }
    const [access, ends] = [`login-s3cret-renewed-${number}`, Date.now() + LIFE_SECONDS * 1000];
    return [
      200,
      {
        access_token: isOpenAi ? openAiToken(access, ends) : access,
        ...(isOpenAi && { id_token: openAiToken("login-s3cret-identity", ends) }),
        // Google's refresh token stays the same, and is not sent again.
        ...(!url.includes("google") && { refresh_token: `login-s3cret-next-${number}` }),
        // The next refresh token ends sooner than the last was said to.
        refresh_token_expires_in: 86_400,
        ...{ expires_in: LIFE_SECONDS, token_type: "Bearer", scope: "user:inference user:profile" },
      },
    ];
  }

  /** Google's service for logins wraps each request and each event of Gemini's own protocol. */
  async function askModel({ url, headers, body }: Received, method: string, response: ServerResponse) {
    const { pathname, search } = new URL(url);
    const isWrapped = pathname.startsWith("/v1internal");
    const sent = isWrapped ? JSON.stringify(JSON.parse(body).request) : body;
    const answer = await fetch(`${modelUrl}${pathname}${search}`, {
      ...{ method, body: sent || undefined },
      headers: { authorization: headers.authorization ?? "", "x-api-key": `${headers["x-api-key"] ?? ""}` },
    });
    const reply = await answer.text();
    response
      .writeHead(answer.status, { "content-type": answer.headers.get("content-type") ?? "" })
      .end(isWrapped ? reply.replace(/^(data: )?(\{.*)$/gm, '$1{"response":$2}') : reply);
  }

  async function answer(incoming: IncomingMessage, response: ServerResponse) {
    const { headers, method = "" } = incoming;
    const request = { url: `https://${headers.host}${incoming.url}`, headers, body: await text(incoming) };
    received.push(request);
    const send = (status: number, body: object) =>
      void response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const { pathname } = new URL(request.url);
    if (pathname.endsWith("/token")) return send(...renewal(request));
    if (headers.authorization?.endsWith("revoked")) return send(401, { error: { message: "No." } });
    const lookup = Object.keys(LOOKUPS).find((end) => pathname.endsWith(end));
    return lookup ? send(200, LOOKUPS[lookup]!) : askModel(request, method, response);
  }

  const names = HOSTS.map((host) => `DNS:${host}`).join();
  const selfSigned = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=made-up -addext subjectAltName=${names} -addext basicConstraints=critical,CA:FALSE -keyout -`;
  const pem = execFileSync("openssl", selfSigned.split(" "), { stdio: "pipe", encoding: "utf8" });
  const secure = createSecureServer({ key: pem, cert: pem }, (incoming, response) =>
    answer(incoming, response).catch(() => response.destroy()),
  );
  const proxy = createServer().on("connect", (_request, socket) => {
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    secure.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  return {
    ...{ received, renewals },
    proxyUrl: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    certificate: pem.slice(pem.indexOf("-----BEGIN CERTIFICATE")),
  };
}
