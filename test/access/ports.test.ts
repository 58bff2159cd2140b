import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hostPortChoices } from "../../src/access/ports/keeper.ts";
import { startContainer, stopContainer } from "../../src/engine/containers.ts";
import { engineRelay } from "../support/engine-relay.ts";
import { holdings, testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

const DEV_SERVER = `
require("http").createServer((_, response) => response.end("hello from " + process.env.OMH_SESSION))
  .on("upgrade", (_, socket) => {
    socket.write("HTTP/1.1 101 Switching Protocols\\r\\nConnection: Upgrade\\r\\nUpgrade: websocket\\r\\n\\r\\n");
    socket.pipe(socket);
  })
  .listen(3000, process.argv[2], () => require("fs").writeFileSync("/tmp/up", ""));`;

const serve = (address) =>
  `setsid node dev.cjs ${address} >/dev/null 2>&1 & timeout 60 sh -c 'until [ -e /tmp/up ]; do sleep 0.05; done'`;
const page = async (url) => (await fetch(url)).text();

function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

test("two sessions' dev servers, both on port 3000, answer on the host until their sessions stop", async () => {
  const w = newWorld({ files: { "dev.cjs": DEV_SERVER } });
  await w.sh(serve("127.0.0.1"));
  const first = (await w.ok(["s01", "port", "3000"])).trim();
  expect(first).toMatch(/^http:\/\/localhost:\d+$/);
  expect((await w.ok(["s01", "port", "3000"])).trim()).toBe(first);

  await w.ok(["repo", "set", "ports", "[3000]"]);
  await w.sh(serve("localhost"), ["--new"]);
  const forwarded = async (id) => (await w.json([id, "port"])).ports;
  const [{ url: second }] = await forwarded("s02");
  expect([await page(first), await page(second)]).toEqual(["hello from s01", "hello from s02"]);

  const upgrade = request(second, { headers: { connection: "Upgrade", upgrade: "websocket" } }).end();
  const [, socket] = await once(upgrade, "upgrade");
  socket.write("reload");
  expect(`${await once(socket, "data")}`).toBe("reload");
  socket.on("error", () => {});

  const clash = await w.omh(["s02", "port", "4000", "--at", new URL(first).port]);
  expect([clash.code, clash.stderr]).toEqual([1, expect.stringContaining("is taken")]);

  const { sessions } = await w.json(["s"]);
  const keepers = sessions.map(({ worktree }) => {
    const record = join(worktree.replace("/worktrees/", "/run/"), "ports/3000.json");
    return JSON.parse(readFileSync(record, "utf8")).pid;
  });
  expect(keepers.filter(isRunning)).toHaveLength(2);
  await w.ok(["s01", "port", "--close", "3000"]);
  await w.ok(["s02", "down"]);
  await expect.poll(() => keepers.filter(isRunning)).toEqual([]);
  expect([await forwarded("s01"), await forwarded("s02")]).toEqual([[], []]);
  expect(await w.json(["--dry-run", "s02", "port", "3000"])).toEqual({ wouldForward: [3000] });
  expect((await w.json(["s02"])).sessions[0].state).toBe("stopped");
});

test("a keeper whose engine went away without a word gives its port up, asked or not", async () => {
  const w = newWorld();
  const relay = await engineRelay(join(w.dir, "engine.sock"));
  w.env.DOCKER_HOST = relay.url;
  await w.sh("true");
  const [{ worktree }] = (await w.json(["s"])).sessions;
  const record = join(worktree.replace("/worktrees/", "/run/"), "ports/4310.json");
  const [{ id }] = (await holdings(w.home)).containers.filter(
    ({ labels }) => labels["omh.kind"] === "sandbox",
  );
  const restartUnseen = async () => {
    const { pid } = JSON.parse(readFileSync(record, "utf8"));
    await expect.poll(() => relay.requests.findLast((line) => line.includes("/wait"))).toBeDefined();
    relay.forgetConnections();
    relay.requests.length = 0;
    await stopContainer(await testEngine(), id);
    await startContainer(await testEngine(), id);
    return pid;
  };
  const url = await w.ok(["s01", "port", "4310"]);
  const first = await restartUnseen();
  expect(await w.ok(["s01", "port", "4310"])).toBe(url);
  expect(isRunning(first)).toBe(false);
  const second = await restartUnseen();
  await expect.poll(() => isRunning(second)).toBe(false);
});

test.each(["0", "65536", "http", "3000:3000"])("%s is refused as a port", async (word) => {
  const { code, stderr } = await newWorld().omh(["s", "port", word]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(`${word} is not a port`)]);
});

test("a host port is the same one, then a neighbour that no other port wants, then any", () => {
  expect(hostPortChoices(3000, [3000, 3001]).slice(0, 2)).toEqual([3000, 3002]);
  expect(hostPortChoices(80, [80])[0]).toBe(8080);
  expect(hostPortChoices(65_535, [])).toEqual([65_535, 0]);
});
