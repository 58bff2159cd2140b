import { expect, test } from "vitest";
import { decideStep } from "../../src/sandbox/step.ts";

const wanted = { facts: { harness: "claude", limits: "1" }, grants: [] };
const STAMPS = {
  same: wanted,
  older: { ...wanted, facts: { ...wanted.facts, limits: "2" } },
  "another harness's": { ...wanted, facts: { ...wanted.facts, harness: "codex" } },
  wider: { ...wanted, grants: ["the whole network"] },
  unreadable: undefined,
};

/** The step for a sandbox that is stopped; idle; in use; and running, when no harness is named. */
test.for([
  ["same", "start reuse reuse reuse"],
  ["older", "replace replace rejoin reuse"],
  ["another harness's", "replace replace refuse reuse"],
  ["wider", "replace replace refuse reuse"],
  ["unreadable", "replace replace refuse reuse"],
])("with the stamp %s: %s", ([name, expected]) => {
  const step = (state, isInUse, keepsRunning) =>
    decideStep({ state, stamp: STAMPS[name], hasWorktree: true }, { wanted, isInUse, keepsRunning }).action;
  const steps = [
    step("stopped", false, false),
    step("running", false, false),
    step("running", true, false),
    step("running", true, true),
  ];
  expect(steps.join(" ")).toBe(expected);
  expect(step("stopped", false, true)).toBe(steps[0]);
  expect(step("paused", false, false)).toBe("unpause");
});

test("a sandbox that is missing, remote or on a lost worktree needs no stamp", () => {
  const step = (found) => decideStep(found, { wanted, isInUse: false, keepsRunning: true }).action;
  expect(step({ state: "absent" })).toBe("create");
  expect(step({ state: "on demand" })).toBe("start");
  for (const state of ["running", "paused", "stopped"])
    expect(step({ state, stamp: wanted, hasWorktree: false })).toBe("replace");
});
