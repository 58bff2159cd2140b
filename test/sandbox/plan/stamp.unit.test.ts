import { expect, test } from "vitest";
import { compareStamps, stampIn, stampLabels } from "../../../src/sandbox/plan/stamp.ts";

const stamp = (facts = {}, grants = ["a"]) => ({
  facts: { harness: "claude", image: "1", ...facts },
  grants,
});

test.each([
  ["the same stamp", stamp(), "reuse", "reuse"],
  ["no stamp", undefined, "replace", "refuse"],
  ["another harness", stamp({ harness: "codex" }), "replace", "refuse"],
  ["another account", stamp({ account: "work" }), "replace", "refuse"],
  ["more access than is now wanted", stamp({}, ["a", "b"]), "replace", "refuse"],
  ["another image", stamp({ image: "2" }), "replace", "rejoin"],
])("a container with %s", (_name, found, whenIdle, whenLive) => {
  expect([false, true].map((live) => compareStamps(found, stamp(), live).action)).toEqual([
    whenIdle,
    whenLive,
  ]);
});

test("a stamp is read back only in its own format", () => {
  expect(stampIn(stampLabels(stamp()))).toEqual(stamp());
  for (const label of ["", "null", "{", '{"format":2}'])
    expect(stampIn({ "omh.stamp": label })).toBeUndefined();
});
