import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { writeAtomic } from "../../../src/core/files.ts";
import type { Script } from "../../../src/guest/model/script.ts";
import { startModel } from "../../../src/guest/model/server.ts";
import { newWorld } from "../../support/world.ts";
import { result } from "../crew.ts";

const HOSTS = ["api.anthropic.com", "platform.claude.com", "chatgpt.com", "auth.openai.com"];
const HOUR_MS = 3_600_000;

const webToken = (claims: object, signature: string) =>
  [{ alg: "RS256" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .concat(signature)
    .join(".");

/** Each harness's own file, for a login whose access token ends in `access`. */
const LOGINS = {
  claude: (access: string, refreshToken: string, expiresAt: number) => ({
    ".claude/.credentials.json": {
      claudeAiOauth: {
        accessToken: `sk-ant-oat01-${access}`,
        refreshToken,
        expiresAt,
        scopes: ["user:inference", "user:profile"],
      },
    },
  }),
  codex: (access: string, refresh_token: string, ends: number) => ({
    ".codex/auth.json": {
      auth_mode: "chatgpt",
      last_refresh: "2020-01-01T00:00:00Z",
      tokens: {
        id_token: webToken({ email: "ada@example.com" }, "login-s3cret-identity"),
        access_token: webToken({ exp: Math.round(ends / 1000) }, access),
        ...{ refresh_token, account_id: "made-up" },
      },
    },
  }),
  opencode: (access: string, refresh: string, expires: number) => ({
    ".local/share/opencode/auth.json": {
      anthropic: { type: "api", key: "login-s3cret-of-another" },
      openai: { type: "oauth", access: webToken({}, access), refresh, expires, accountId: "made-up" },
    },
  }),
};

/** A user with a subscription, and a proxy that answers for its provider's real hosts and lets nothing out. */
export async function subscriber(harness: keyof typeof LOGINS, script: Script, ...flags: string[]) {
  const [world, model] = [newWorld(), await startModel(script)];
  onTestFinished(() => model.close());
  // The image is built before there is a proxy.
  await world.ok(["agent", "start", "rex", "--runtime", harness, "--policy", "read-only", ...flags]);
  await world.ok([harness, "--", "--version"]);
  await world.ok(["s", "rm", "--yes"]);

  const names = HOSTS.map((host) => `DNS:${host}`).join();
  const selfSigned = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=made-up -addext subjectAltName=${names} -keyout -`;
  const pem = execFileSync("openssl", selfSigned.split(" "), { stdio: "pipe", encoding: "utf8" });
  const spent: string[] = [];
  const secure = createSecureServer({ key: pem, cert: pem }, async (incoming, response) => {
    const { url, method, headers } = incoming;
    if (headers.authorization?.endsWith("revoked"))
      return void response.writeHead(401).end('{"error":{"message":"No."}}');
    if (url?.endsWith("/accounts/check")) {
      const routing = {
        workspace_backend_origin: "https://chatgpt.com",
        account_routing_override: "NO_CONSTRAINT",
      };
      return void response.end(JSON.stringify({ accounts: [{ id: "made-up", ...routing }] }));
    }
    if (!url?.endsWith("/token")) {
      const asked = request(`${model.url}${url}`, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
      );
      return void incoming.pipe(asked.on("error", () => response.destroy()));
    }
    const { refresh_token } = (await json(incoming)) as { refresh_token: string };
    spent.push(refresh_token);
    const renewed = {
      access_token: "login-s3cret-renewed",
      refresh_token: "login-s3cret-next",
      expires_in: 28_800,
    };
    response.writeHead(refresh_token === "revoked" ? 400 : 200).end(JSON.stringify(renewed));
  });
  const proxy = createServer().on("connect", (_request, socket) => {
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    secure.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  world.env.SSL_CERT_FILE = join(world.dir, "provider.pem");
  world.write(world.env.SSL_CERT_FILE, pem.slice(pem.indexOf("-----BEGIN CERTIFICATE")));
  for (const name of Object.keys(world.env)) if (/_proxy$/i.test(name)) delete world.env[name];
  world.env.https_proxy = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;

  const file = join(world.home, "creds", harness, "default/account.json");
  function store({ access = "login-s3cret-access", refresh = "login-s3cret-refresh", hours = 8 } = {}) {
    const files = Object.entries(LOGINS[harness](access, refresh, Date.now() + hours * HOUR_MS)).map(
      ([path, tree]) => [`/home/agent/${path}`, btoa(JSON.stringify(tree))],
    );
    const account = { format: 1, savedAt: "2026-01-01T00:00:00.000Z", files: Object.fromEntries(files) };
    writeAtomic(file, JSON.stringify(account));
  }
  store();
  return {
    ...{ world, model, spent, store },
    stored: () =>
      Object.values<string>(JSON.parse(readFileSync(file, "utf8")).files)
        .map(atob)
        .join(),
    asked: () => model.requests.filter(({ tools }) => tools.length > 0),
  };
}

// The pattern is written so that it does not find itself in the harness's transcript.
const SEARCH = `{ cat /proc/[0-9]*/environ; grep -rsh -D skip 'login-s3cre[t]' /work /home /omh /tmp; } 2>/dev/null |
  grep -ao 'login-s3cre[t]' | wc -l | sed 's/^/tokens found: /'`;

export async function expectLoginOutside(harness: keyof typeof LOGINS, ...flags: string[]) {
  const { world, asked, spent } = await subscriber(
    harness,
    [{ shell: SEARCH }, result("approved", "Fine")],
    ...flags,
  );
  expect(await world.json(["agent", "ask", "rex", "Look around"])).toMatchObject({
    state: "succeeded",
    seat: true,
  });
  expect(asked().at(-1)?.text).toContain("tokens found: 0");
  for (const { headers } of asked()) expect(headers.authorization).toMatch(/^Bearer \S+login-s3cret-access$/);
  expect(spent).toEqual([]);
}
