import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shipped } from "../../../src/core/paths.ts";
import {
  encodeStart,
  PROTOCOL_VERSION,
  parseGreeting,
  type Start,
} from "../../../src/sandbox/protocol/entry.ts";

test("the guest greets with the version that the host speaks", () => {
  expect(readFileSync(shipped("images/guest/enter"), "utf8")).toContain(`\nprotocol=${PROTOCOL_VERSION}\n`);
});

test.each([
  ["omh-ready/1 7 - \n", { version: 1, pid: 7, lostMount: undefined, live: [] }],
  ["omh-ready/1 7 - s01-claude s01-shell+2 s01-shell@9\n", { live: ["claude", "shell"] }],
  ["omh-ready/2 7 /work/a\\040b s01-codex\n", { version: 2, lostMount: "/work/a b", live: ["codex"] }],
  ["omh-ready 7 s01-claude\n", { version: 0, pid: 7, lostMount: undefined, live: ["claude"] }],
  ["omh-ready 7 \n", { version: 0, live: [] }],
])("the greeting %j is read", (line, greeting) => {
  expect(parseGreeting(line)).toMatchObject(greeting);
});

test.each(["", "OCI runtime exec failed\n", "omh-ready/x 7 - \n", "omh-ready/1 -1 - \n"])(
  "%j is no greeting",
  (line) => {
    expect(parseGreeting(line)).toBeUndefined();
  },
);

test("a start is sent as fields, and as a script only to a sandbox of 0.1.0", () => {
  const start: Start = { mode: { verb: "pass", name: "" }, command: ["echo", "$(a) 'b"], env: { A: "1\n2" } };
  expect(encodeStart(1, start).split("\0")).toEqual(["1", "4", "A=1\n2", "pass", "", "echo", "$(a) 'b", ""]);
  expect(encodeStart(0, start)).toBe("export 'A=1\n2'\npass '' echo '$(a) '\\''b'\0");
  for (const version of [0, 1])
    expect(() => encodeStart(version, { ...start, env: { A: "1\0pass" } })).toThrow("holds a NUL");
});
