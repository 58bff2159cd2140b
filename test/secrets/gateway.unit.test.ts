import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { serveGrants } from "../../src/gateway/guest/sockets.ts";
import { trafficStore } from "../../src/gateway/guest/traffic.ts";
import { GatewayFolders, PLACEHOLDER, provider } from "../gateway/guest/fixture.ts";
import { Servers } from "../gateway/servers.ts";

const VALUE = "Carried4f9a8b7c";
const masks = [{ name: "API_KEY", text: VALUE }];
const asking = (headers = {}) => ({
  headers: { "x-api-key": PLACEHOLDER, ...headers },
  body: `{"text":"${VALUE}"}`,
});
const MASKED = '{"text":"[secret:API_KEY]"}';

function serve() {
  const [servers, gateway] = [new Servers(), new GatewayFolders()];
  const stop = serveGrants(gateway);
  onTestFinished(() => {
    stop();
    servers.close();
    gateway.remove();
  });
  return { servers, gateway, rows: () => trafficStore.read(join(gateway.traffic, "s01.json"))?.rows ?? [] };
}

test.each([
  ["unlisted", false],
  ["listed", true],
])("a provider that is %s gets marks, and the names are recorded", async (_, isListed) => {
  const { servers, gateway, rows } = serve();
  const api = await servers.web(undefined, ["127.0.0.1"]);
  await gateway.grant({
    routes: [provider(api.url)],
    listed: isListed ? [`localhost:${api.port}`] : [],
    masks,
  });
  for (const path of ["messages", "messages/count_tokens"])
    await gateway.ask(`${api.url}/v1/${path}`, asking());
  expect(api.seen.map(({ body }) => body)).toEqual([MASKED, MASKED]);
  await expect
    .poll(rows)
    .toContainEqual(expect.objectContaining({ verdict: "masked", why: "API_KEY", count: 2 }));
});

test.each([
  ["in plain HTTP", undefined],
  ["over TLS", ["127.0.0.1"]],
])("a model that takes no key gets marks %s, and its host's other paths do not", async (_, names) => {
  const { servers, gateway } = serve();
  const api = await servers.web(undefined, names);
  await gateway.grant({ login: [`localhost:${api.port}`], models: [api.url], masks });
  for (const path of ["v1/chat/completions", "api/push"])
    await gateway.ask(`${api.url}/${path}`, asking({ "x-api-key": "none-needed" }));
  expect(api.seen.map(({ body }) => body)).toEqual([MASKED, asking().body]);
  expect(api.seen[0].headers["x-api-key"]).toBe("none-needed");
});

test("a compressed request is refused, since it cannot be masked", async () => {
  const { servers, gateway } = serve();
  const api = await servers.web();
  await gateway.grant({ routes: [provider(api.url)], open: true, listed: [`localhost:${api.port}`], masks });
  const answer = await gateway.ask(`${api.url}/v1/messages`, asking({ "content-encoding": "zstd" }));
  expect([answer.status, api.seen]).toEqual([403, []]);
  expect(answer.body).toContain("compressed");
});

test("a program's own request to a listed host keeps the real value", async () => {
  const { servers, gateway } = serve();
  const api = await servers.web();
  await gateway.grant({ listed: [`localhost:${api.port}`], masks });
  await gateway.ask(`${api.url}/v1/messages`, { body: VALUE });
  expect(api.seen).toMatchObject([{ body: VALUE }]);
});

test("a credential in the name of a host is not stored", async () => {
  const { gateway, rows } = serve();
  await gateway.grant({ masks });
  expect((await gateway.connect(`${VALUE}.example.test:443`)).status).toBe(403);
  expect(rows()).toMatchObject([{ host: "[secret].example.test", verdict: "blocked" }]);
});
