import { randomBytes } from "node:crypto";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { forwardPort } from "../../src/sandbox/forward.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

const SERVERS = `
const { createServer } = require("net");
createServer({ allowHalfOpen: true }, (s) => s.pipe(s)).listen(7001, "127.0.0.1");
createServer((s) => s.end("goodbye")).listen(7002, "127.0.0.1", () => require("fs").writeFileSync("/tmp/up", ""));`;

test("a forward carries bytes both ways, and passes on each side's close", async () => {
  const w = newWorld({ files: { "servers.cjs": SERVERS } });
  await w.sh("setsid node servers.cjs >/dev/null 2>&1 & until [ -e /tmp/up ]; do sleep 0.05; done");
  const [session] = (await w.json(["s"])).sessions;
  const engine = await testEngine();
  const open = async (port) => {
    const forward = (await forwardPort(engine, session, port, 0))!;
    onTestFinished(forward.close);
    return forward.hostPort;
  };

  const echo = await open(7001);
  const sent = randomBytes(8 << 20);
  expect((await buffer(connect(echo, "127.0.0.1").end(sent))).equals(sent)).toBe(true);
  expect(`${await buffer(connect(await open(7002), "127.0.0.1"))}`).toBe("goodbye");
  expect(await buffer(connect(await open(7003), "127.0.0.1"))).toHaveLength(0);
  expect(await forwardPort(engine, session, 7002, echo)).toBeUndefined();
  await expect.poll(() => w.sh("pgrep -cx forward || true")).toBe("0\n");
});
