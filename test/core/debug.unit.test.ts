import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { PROCESS_CONTEXT, withContext } from "../../src/core/context.ts";
import { ignored, ignoredAs, maskDebugLinesWith } from "../../src/core/debug.ts";
import { OmhError } from "../../src/core/errors.ts";

const CARRIED = "sk-live-4f9a1c77e2b0";
const UNCARRIED = "ghp_0123456789abcdefghij";

function logged(fail: () => unknown): string {
  const lines: string[] = [];
  maskDebugLinesWith((text) => text.replaceAll(CARRIED, "[secret]"));
  withContext({ ...PROCESS_CONTEXT, log: (line) => lines.push(line) }, () => {
    try {
      fail();
    } catch (error) {
      ignored(error);
    }
  });
  return lines.join("\n").replace(/^.*? ignored: /, "");
}

const throwing = (error: unknown) => () => {
  throw error;
};

test("a swallowed error is logged in omh's words or the system's, masked", () => {
  const refusal = new OmhError("not_found", `no ${CARRIED} at https://ada:pw@a.test`, {
    evidence: UNCARRIED,
  });
  expect(logged(throwing(refusal))).toBe("no [secret] at https://[hidden]@a.test");
  expect(logged(() => readFileSync(`/no/${CARRIED}`))).toMatch(/^ENOENT: .*\/no\/\[secret]/);
  expect(ignoredAs(false)(refusal)).toBe(false);
});

test("what a parser or a program said is not quoted, since masking would miss it", () => {
  expect(logged(() => JSON.parse(`{"key": ${CARRIED}}`))).toBe("SyntaxError");
  expect(logged(() => new Headers({ authorization: `${UNCARRIED}\n.` }))).toBe("TypeError");
  const failing = ["-c", `echo ${UNCARRIED} >&2; exit 1`];
  expect(logged(() => execFileSync("sh", failing, { stdio: "pipe" }))).toBe("Error");
  expect(logged(throwing(UNCARRIED))).toBe("a thrown string");
});
