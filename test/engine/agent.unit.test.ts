import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Engine } from "../../src/engine/engine.ts";
import { failure } from "../support/refusals.ts";

test("an engine whose socket has a short queue is waited for, and one that is gone is not", async () => {
  const folder = mkdtempSync(join(tmpdir(), "omh-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "engine.sock");
  const server = createServer((_request, response) => response.end("OK")).listen({ path, backlog: 1 });
  await once(server, "listening");
  const engine = new Engine({ url: `unix://${path}`, source: "a test" }, {} as any);
  const ask = () => engine.ask("answer", (client) => client.ping()).then(String);
  expect(await Promise.all(Array.from({ length: 12 }, ask))).toEqual(Array(12).fill("OK"));
  await once(server.close(), "close");
  await expect(ask()).rejects.toThrow(failure("engine_unreachable"));
});
