import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { isHome, readPod, readSent } from "../../../src/jobs/kubernetes/records.ts";
import { newWorld } from "../../support/world.ts";

test.each([
  [{ isHeld: false }, false],
  [{ isHeld: true }, true],
  [{ isHeld: true, wasCutShort: true }, false],
])("a job whose stored record has %j lands without its pod: %s", (state, lands) => {
  const world = newWorld();
  vi.stubEnv("OMH_HOME", world.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const repo = { root: "/app", commonDir: "/app/.git", key: "app-01234567" };
  const session = { repo, id: "s01", worktree: join(world.home, "worktrees", repo.key, "s01") };
  const pod = { name: "p", uid: "u" };
  const record = { format: 1, name: "omh-1-j1", session, pod, isSetUp: true, ...state };
  world.write(join(world.home, "kubernetes/pods/j1.json"), JSON.stringify(record));
  expect(isHome(readPod("j1"))).toBe(lands);
  expect(readSent("j1")).toEqual({});
});
