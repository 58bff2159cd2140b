import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { saveAgent } from "../../src/jobs/agents.ts";
import { newDesk } from "../jobs/desk.ts";
import { patchJob } from "../jobs/stored.ts";
import { newWorld, type World } from "../support/world.ts";

async function rows(world: World): Promise<Record<string, string>> {
  const { checks } = JSON.parse((await world.omh(["--json", "--dry-run", "doctor"])).stdout);
  return Object.fromEntries(checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`]));
}

test("somebody with no jobs gets no row and no store", async () => {
  const world = newWorld();
  expect(Object.keys(await rows(world))).not.toContain("job-store");
  expect(existsSync(join(world.home, "jobs"))).toBe(false);
});

test("doctor names what waits or is broken, and the command for it", async () => {
  const { world, repo, store, queue } = await newDesk();
  queue();
  patchJob(store, queue(), { state: "blocked", updated_at: Date.now() - 31 * 86_400_000 });
  saveAgent(store, { name: "rex", runtime: "gone", repos: [repo], capabilities: ["ask"], policy: "auto" });
  world.write(join(world.home, "plugins/codex/.agents/plugins/marketplace.json"), "{}");
  expect(await rows(world)).toMatchObject({
    daemon: "pass: warning: not running, with 1 queued job\nStart it: omh daemon start",
    agents: expect.stringMatching(/^fail: rex: .*gone/),
    "blocked-jobs": expect.stringContaining("omh job cancel --state blocked --older-than 30d --yes"),
    "job-worktrees": "pass: 0 reclaimable, 0 pinned, 0 unproven, 0 quarantined",
    github: "skipped: no repository is watched",
    "codex-package": expect.stringMatching(/^fail: .*omh plugin install codex$/s),
  });
});
