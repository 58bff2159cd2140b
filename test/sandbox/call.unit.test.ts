import { createReadStream } from "node:fs";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { call, type Guest } from "../../src/sandbox/call.ts";
import { PROTOCOL_VERSION } from "../../src/sandbox/protocol/entry.ts";
import { failure } from "../support/refusals.ts";

/** A sandbox whose agent has taken over the program that answers. */
function answering(stdout: Iterable<string> | Readable, { code = 0, version = PROTOCOL_VERSION } = {}) {
  const seen = { commands: [] as string[][], isClosed: false };
  const close = () => {
    seen.isClosed = true;
  };
  const guest: Guest = {
    name: "s01",
    open: async () => ({
      version,
      close,
      async start(command) {
        seen.commands.push(command);
        return {
          stdin: new PassThrough().resume(),
          stdout: stdout instanceof Readable ? stdout : Readable.from(stdout, { objectMode: false }),
          stderr: Readable.from([Buffer.from("first\nlast words\n")]),
          exitCode: async () => code,
          close,
        };
      },
    }),
  };
  return { guest, seen };
}

function* endless() {
  for (;;) yield "x".repeat(1 << 14);
}

const PLACE = { name: "a", destination: "/work/" };

test("a reply holds what its request describes, and nothing else", async () => {
  const { guest, seen } = answering(['{"path":"/work/a",', '"isTaken":true,"more":1}']);
  expect(await call(guest, "placeCopy", PLACE)).toEqual({ path: "/work/a", isTaken: true });
  expect(seen.commands[0].slice(-3)).toEqual([
    "/omh/bin/serve-request.mjs",
    "placeCopy",
    JSON.stringify(PLACE),
  ]);
});

test.each(["", "{", "null", '{"path":1,"isTaken":true}'])("the reply %j is refused", async (reply) => {
  await expect(call(answering([reply]).guest, "placeCopy", PLACE)).rejects.toMatchObject({
    code: "sandbox_failed",
    message: "s01 could not find a place for the copy: its reply is not one that omh knows",
  });
});

test("a reply that does not end is cut off, whether it is a value or a stream", async () => {
  const [value, stream] = [answering(endless()), answering(endless())];
  await expect(call(value.guest, "placeCopy", PLACE)).rejects.toThrow("its reply is over 65536 bytes");
  await expect(text((await call(stream.guest, "watchLogin", {})).stdout)).rejects.toThrow(
    "is over 1048576 bytes",
  );
  expect([value.seen.isClosed, stream.seen.isClosed]).toEqual([true, true]);
});

test("silence is not an answer", async () => {
  const { guest, seen } = answering(new PassThrough());
  await expect(call(guest, "findActivity", { seconds: 1 }, { timeoutMs: 100 })).rejects.toThrow(
    failure("timed_out", "no answer in 0.1 s"),
  );
  expect(seen.isClosed).toBe(true);
});

test("a request that fails has no reply, whatever it printed", async () => {
  await expect(
    call(answering(['"idle"'], { code: 1 }).guest, "findActivity", { seconds: 1 }),
  ).rejects.toMatchObject({
    code: "sandbox_failed",
    evidence: "first\nlast words",
  });
});

test("an input that cannot be read fails the request, however early that shows", async () => {
  const { guest, seen } = answering(new PassThrough());
  const slow: Guest = { ...guest, open: () => sleep(50).then(guest.open) };
  const input = createReadStream("/nonexistent/file");
  await expect(call(slow, "saveFile", { path: "/tmp/a", bytes: 1 }, { input })).rejects.toThrow("ENOENT");
  expect(seen.isClosed).toBe(true);
});

test.each([
  [0, "an earlier"],
  [PROTOCOL_VERSION + 1, "a newer"],
])("a sandbox of version %i is not asked for what it cannot serve", async (version, release) => {
  const { guest, seen } = answering([], { version });
  await expect(call(guest, "restoreSnapshot", { commit: "a", subject: "b" })).rejects.toMatchObject({
    code: "sandbox_incompatible",
    message: expect.stringContaining(`${release} omh`),
    remedy: expect.stringContaining("omh s01 down"),
  });
  expect(seen).toEqual({ commands: [], isClosed: true });
});
