import { expect, test } from "vitest";
import { OmhError } from "../../src/core/errors.ts";
import { memoryCheck } from "../../src/doctor/features.ts";

/** The row of a sandbox whose probe fails so, and whose server reports so. */
async function detailOf(probeFault: OmhError, server: object) {
  const input = { profile: { features: ["memory"] }, adapter: { capabilities: { mcp: {} } } };
  const sandbox = { session: { id: "s01" }, input, connect: () => Promise.reject(probeFault) };
  const servers = [{ name: "memory", tools: ["recall", "remember"], ...server }];
  const { status, detail } = await memoryCheck({ sandbox, servers, requests: [] } as any);
  expect(status).toBe("fail");
  return detail;
}

test("a timeout is not taken for a broken install", async () => {
  const [late, broken] = [
    new OmhError("timed_out", "it is late"),
    new OmhError("sandbox_failed", "it crashed"),
  ];
  expect(await detailOf(broken, {})).toMatch(/^it crashed\nReinstall omh/);
  expect(await detailOf(late, {})).toBe("it is late");
  expect(await detailOf(late, { error: "Request timed out", timedOut: true })).toMatch(/may be busy[^\n]*$/);
});
