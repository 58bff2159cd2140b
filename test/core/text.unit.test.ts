import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { printable, printableLine, shellCommand } from "../../src/core/text.ts";

test("any words come through a shell as they went in", () => {
  const awkward = fc.string({ unit: fc.constantFrom(..."a=' \"\\$`\n*~#;{é") });
  const words = fc.sample(awkward, { seed: 1, numRuns: 400 });
  const printed = execFileSync("bash", ["-c", `printf '%s\\0' ${shellCommand(words)}`], { encoding: "utf8" });
  expect(printed.split("\0").slice(0, -1)).toEqual(words);
});

test("control characters are spelled out", () => {
  expect(printable("a\x1b[2J\r\u009b\u202e\tb\n日本")).toBe("a\\x1b[2J\\x0d\\x9b\\u202e\tb\n日本");
  expect(printableLine("a\nb")).toBe("a\\x0ab");
});
