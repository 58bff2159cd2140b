import { once } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { serveGrants } from "../../../src/gateway/guest/sockets.ts";
import { type Token, tokensStore } from "../../../src/gateway/guest/tokens.ts";
import { trafficStore } from "../../../src/gateway/guest/traffic.ts";
import { freePort } from "../../support/free-port.ts";
import { Servers } from "../servers.ts";
import { GatewayFolders, KEY, PLACEHOLDER, provider } from "./fixture.ts";

const MODEL_CALL = { headers: { "x-api-key": PLACEHOLDER }, body: '{"model":"m"}' };
const PATIENCE = { timeout: 20_000 };

let [servers, gateway, stop]: [Servers, GatewayFolders, () => void] = [] as never;

beforeEach(() => {
  [servers, gateway] = [new Servers(), new GatewayFolders()];
  stop = serveGrants(gateway);
});

afterEach(() => {
  stop();
  servers.close();
  gateway.remove();
});

describe("a provider", () => {
  test("gets the real key over TLS that is checked, and no other credential", async () => {
    const api = await servers.web(undefined, ["127.0.0.1", "localhost"]);
    await gateway.grant({ routes: [provider(api.url)] });
    const headers = {
      "x-api-key": PLACEHOLDER,
      cookie: "theirs",
      host: "other.test",
      "anthropic-version": "1",
    };
    const answer = await gateway.ask(`${api.url}/v1/messages?beta=true&access_token=theirs`, {
      ...MODEL_CALL,
      headers,
    });
    expect(answer).toMatchObject({ status: 200, body: "reached\n" });
    expect(api.seen).toMatchObject([
      {
        url: "/v1/messages?beta=true",
        body: MODEL_CALL.body,
        headers: { "x-api-key": KEY, "anthropic-version": "1", host: `127.0.0.1:${api.port}` },
      },
    ]);
    expect(JSON.stringify(api.seen)).not.toContain("theirs");
  });

  test("that shows another name's certificate never sees the key", async () => {
    const api = await servers.web(undefined, ["other.test"]);
    await gateway.grant({ routes: [provider(api.url)] });
    expect(await gateway.ask(`${api.url}/v1/messages`, MODEL_CALL)).toMatchObject({ status: 502 });
    expect(api.seen).toEqual([]);
  });

  test("on a loopback that rootless Docker hides fails with the reason, and a status that nobody retries", async () => {
    const url = `http://127.0.0.1:${await freePort()}`;
    await gateway.grant({ routes: [provider(url)], upstream: { isLoopbackApart: true } });
    const answer = await gateway.ask(`${url}/v1/messages`, MODEL_CALL);
    expect(answer).toMatchObject({ status: 400, body: expect.stringContaining("rootless Docker") });
  });

  test("is sent nothing that policy refuses, and the refusal is an error that a harness shows", async () => {
    const api = await servers.web();
    await gateway.grant({ routes: [provider(api.url)] });
    const headers = { "x-api-key": "sk-theirs", "content-type": "application/json" };
    const answer = await gateway.ask(`${api.url}/v1/messages`, { ...MODEL_CALL, headers });
    expect(answer.status).toBe(403);
    expect(JSON.parse(answer.body).error.message).toContain("not this session's");
    const fetching = { ...MODEL_CALL, body: '{"tools":[{"type":"web_fetch_20250910"}]}' };
    expect(await gateway.ask(`${api.url}/v1/messages`, fetching)).toMatchObject({ status: 403 });
    const upgrade = { headers: { connection: "upgrade", upgrade: "websocket" } };
    expect(await gateway.ask(`${api.url}/v1/responses`, upgrade)).toMatchObject({ status: 426 });
    expect(api.seen).toEqual([]);
  });

  test("cannot send the key on by a redirect, or back in an error", async () => {
    const elsewhere = await servers.web();
    const api = await servers.web((request, response) => {
      const key = request.headers["x-api-key"];
      response.writeHead(307, { location: `${elsewhere.url}/v1/messages?k=${key}`, "set-cookie": "s=1" });
      response.end(`you sent ${key}`);
    });
    await gateway.grant({ routes: [provider(api.url)], listed: [`localhost:${elsewhere.port}`] });
    const answer = await gateway.ask(`${api.url}/v1/messages`, MODEL_CALL);
    expect(answer).toMatchObject({ status: 307, body: "you sent held-by-omh" });
    expect(answer.headers["set-cookie"]).toBeUndefined();
    await gateway.ask(answer.headers.location!, MODEL_CALL);
    expect(elsewhere.seen).toMatchObject([{ headers: { "x-api-key": PLACEHOLDER } }]);
    expect(JSON.stringify([answer, elsewhere.seen])).not.toContain(KEY);
  });

  test("streams to 200 clients at once, and stops when one leaves", async () => {
    const held: ServerResponse[] = [];
    const api = await servers.web((_request, response) => held.push(response) && response.write("first"));
    await gateway.grant({ routes: [provider(api.url)] });
    const opening = Array.from({ length: 200 }, () => gateway.open(`${api.url}/v1/messages`, MODEL_CALL));
    const answers = await Promise.all(opening);
    const firsts = await Promise.all(answers.map((answer) => once(answer, "data")));
    expect(firsts.join()).toBe(Array(200).fill("first").join());
    answers[0].destroy();
    await expect.poll(() => held.filter(({ destroyed }) => destroyed).length, PATIENCE).toBe(1);
  });

  test("takes a new key from the next request on", async () => {
    const api = await servers.web();
    for (const key of ["first-key", "second-key"]) {
      await gateway.grant({ routes: [provider(api.url, key)] });
      await gateway.ask(`${api.url}/v1/messages`, MODEL_CALL);
    }
    expect(api.seen.map(({ headers }) => headers["x-api-key"])).toEqual(["first-key", "second-key"]);
  });
});

describe("a tunnel", () => {
  test("passes bytes untouched, and the end of each direction by itself", async () => {
    const port = await servers.listen(
      createServer({ allowHalfOpen: true }, (socket) => {
        const chunks: Buffer[] = [];
        socket.on("data", (chunk) => chunks.push(chunk)).on("end", () => socket.end(Buffer.concat(chunks)));
      }),
    );
    await gateway.grant({ listed: [`localhost:${port}`] });
    const { stream } = await gateway.connect(`localhost:${port}`);
    const sent = Buffer.from(Array.from({ length: 1 << 20 }, (_, index) => index % 251));
    expect(Buffer.concat(await stream.end(sent).toArray()).equals(sent)).toBe(true);
  });

  test("is cut when its host is denied, while another stays", async () => {
    const echo = () => servers.listen(createServer((socket) => socket.pipe(socket)));
    const listed = [`localhost:${await echo()}`, `localhost:${await echo()}`];
    await gateway.grant({ listed });
    const [cut, kept] = await Promise.all(listed.map((target) => gateway.connect(target)));
    await gateway.grant({ listed: listed.slice(1) });
    await once(cut.stream.resume(), "close");
    kept.stream.write("still here");
    expect(`${await once(kept.stream, "data")}`).toBe("still here");
  });

  test("that is refused says what to ask for, and is counted", async () => {
    await gateway.grant({});
    const rows = () => trafficStore.read(join(gateway.traffic, "s01.json"))?.rows;
    await gateway.connect("earlier.invalid:443");
    await gateway.connect("unlisted.invalid:443");
    expect(rows()?.map(({ host }) => host)).toEqual(["earlier.invalid", "unlisted.invalid"]);
    const { status, reason } = await gateway.connect("Unlisted.invalid.:443");
    expect([status, reason]).toEqual([403, expect.stringContaining("omh allow unlisted.invalid")]);
    await expect
      .poll(rows, PATIENCE)
      .toMatchObject([{ count: 1 }, { host: "unlisted.invalid", port: 443, verdict: "blocked", count: 2 }]);
    for (const target of ["no-port.invalid", "a.invalid:99999", "*.invalid:443", "a@b.invalid:443"])
      expect(await gateway.connect(target)).toMatchObject({ status: 400 });
  });
});

test("a session has its own grant alone, and none once that is damaged or gone", async () => {
  const [site, api] = [await servers.web(), await servers.web()];
  const parts = { listed: [`localhost:${site.port}`], routes: [provider(api.url)] };
  await gateway.grant(parts);
  await gateway.grant({ session: "s02", socket: "two" });
  expect(await gateway.ask(site.url, { socket: "two" })).toMatchObject({ status: 403 });
  expect(await gateway.ask(`${api.url}/v1/messages`, { ...MODEL_CALL, socket: "two" })).toMatchObject({
    status: 403,
  });
  for (const spoil of [(path: string) => writeFileSync(path, "{"), rmSync]) {
    await gateway.grant(parts);
    const { stream, status } = await gateway.connect(`localhost:${site.port}`);
    expect(status).toBe(200);
    spoil(join(gateway.grants, "s01.json"));
    await once(stream.resume(), "close");
  }
  expect([...site.seen, ...api.seen]).toEqual([]);
});

describe("behind the user's proxy", () => {
  test("listed names go to it with its login, and unlisted ones do not", async () => {
    const site = await servers.web();
    const proxy = await servers.proxy({ "docs.test:443": site.port });
    const address = proxy.url.replace("//", "//ada:p%40ss@");
    await gateway.grant({ listed: ["docs.test"], upstream: { httpProxy: address, httpsProxy: address } });
    expect(await gateway.connect("docs.test:443")).toMatchObject({ status: 200 });
    expect(await gateway.ask("http://docs.test/a")).toMatchObject({ body: "from the proxy\n" });
    for (const target of ["docs.test.evil.test:443", "evildocs.test:443", "a.docs.test:443", "docs.test:22"])
      expect(await gateway.connect(target)).toMatchObject({ status: 403 });
    const login = `Basic ${btoa("ada:p@ss")}`;
    expect(proxy.seen.map(({ url, headers }) => [url, headers["proxy-authorization"]])).toEqual([
      ["docs.test:443", login],
      ["http://docs.test/a", login],
    ]);
  });

  test("a registry's redirect to its storage is followed, without the token", async () => {
    const storage = await servers.web((_request, response) => response.end("archive"), ["blobs.test"]);
    const registry = await servers.web(
      (_request, response) => response.writeHead(302, { location: "https://blobs.test/a?signed=1" }).end(),
      ["npm.test"],
    );
    const proxy = await servers.proxy({ "npm.test:443": registry.port, "blobs.test:443": storage.port });
    const route = { kind: "npm", url: "https://npm.test/", authorization: "Bearer mine" } as const;
    await gateway.grant({ routes: [route], upstream: { httpsProxy: proxy.url } });
    expect(await gateway.ask("https://npm.test/a/-/a-1.tgz")).toMatchObject({ status: 200, body: "archive" });
    expect(await gateway.ask("https://npm.test/a?next=blobs.test")).toMatchObject({ status: 302 });
    await expect(gateway.ask("https://blobs.test/a")).rejects.toThrow("403");
    expect(registry.seen[0].headers.authorization).toBe("Bearer mine");
    expect(storage.seen.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  });
});

describe("a login", () => {
  const ASKING = { ...MODEL_CALL, headers: { authorization: `Bearer ey.claims.${PLACEHOLDER}` } };
  const give = (token: Token) =>
    tokensStore.write(join(gateway.grants, "s01.login/tokens.json"), { tokens: { KEY: token } });

  async function expiredLogin() {
    const api = await servers.web();
    const route = { ...provider(api.url), header: undefined, expiresAt: 1, calls: ["/alpha/search"] };
    await gateway.grant({ hasLogin: true, routes: [route] });
    return api;
  }

  test("that has expired holds a request until its keeper has the next token", async () => {
    const api = await expiredLogin();
    const answer = gateway.ask(`${api.url}/responses`, ASKING);
    await sleep(200);
    give({ key: "renewed", expiresAt: Date.now() + 60_000 });
    expect((await answer).status).toBe(200);
    expect(api.seen.map(({ headers }) => headers.authorization)).toEqual(["Bearer renewed"]);
  });

  test("whose renewal was refused tells the agent why, and one for another host is not sent", async () => {
    const api = await expiredLogin();
    const ask = () => gateway.ask(`${api.url}/responses`, ASKING);
    give({ key: "old", expiresAt: 1, fault: { reason: "invalid_grant", isFinal: true } });
    expect((await ask()).body).toMatch(/token has expired.*invalid_grant.*omh auth status/);
    give({ key: "of-another-host", urls: ["https://other.test"] });
    expect([(await ask()).status, api.seen]).toEqual([403, []]);
  });

  test("may search OpenAI's own index, and no further", async () => {
    const api = await expiredLogin();
    give({ key: "renewed" });
    await gateway.ask(`${api.url}/alpha/search`, {
      ...ASKING,
      body: '{"settings":{"external_web_access":true}}',
    });
    expect(api.seen[0]?.body).toBe('{"settings":{"external_web_access":false}}');
  });

  test("is renewed at a host that its keeper reaches, and its sandbox does not", async () => {
    const renewer = await servers.web();
    await gateway.grant({ keeper: { socket: "keeper", hosts: [`localhost:${renewer.port}`] } });
    const status = async (socket: string) => (await gateway.ask(`${renewer.url}/token`, { socket })).status;
    expect([await status("keeper"), await status("one")]).toEqual([200, 403]);
  });
});
