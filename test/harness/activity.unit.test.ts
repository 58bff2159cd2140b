import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { findRepo } from "../../src/git/repo.ts";
import { readActivity } from "../../src/harness/activity.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { activityOf, homeOf } from "../../src/harness/places.ts";
import { ReportReader } from "../../src/harness/report.ts";
import { readTranscripts } from "../../src/harness/transcripts.ts";
import { newSession } from "../../src/home/sessions.ts";
import { newWorld } from "../support/world.ts";

function sampleSession() {
  const world = newWorld();
  vi.stubEnv("OMH_HOME", world.home);
  return { world, session: newSession(findRepo(world.repo), "s01") };
}

afterEach(() => vi.unstubAllEnvs());

test("links, FIFOs and escape sequences in the activity folder are not believed", () => {
  const { world, session } = sampleSession();
  const folder = activityOf(session);
  expect(readActivity(session).state).toBe("unknown");
  world.write(join(folder, "fired.lint"), "...");
  world.write(join(folder, "fired.\x1b[2J"), ".");
  world.write(join(world.dir, "outside"), "waiting\n");
  for (const name of ["state", "turns"]) symlinkSync(join(world.dir, "outside"), join(folder, name));
  const distrusted = { state: "unknown", at: undefined, turns: 0, hooks: { lint: { fired: 3, failed: 0 } } };
  expect(readActivity(session)).toEqual(distrusted);
  rmSync(join(folder, "state"));
  execFileSync("mkfifo", [join(folder, "state")]);
  expect(readActivity(session)).toEqual(distrusted);
});

test("transcripts behind a link are not read", async () => {
  const { world, session } = sampleSession();
  const reply = {
    type: "assistant",
    isSidechain: false,
    message: { content: [{ text: "The host's own." }] },
  };
  world.write(join(world.dir, "host", "projects", "a.jsonl"), `${JSON.stringify(reply)}\n`);
  mkdirSync(homeOf(session, "claude"), { recursive: true });
  symlinkSync(join(world.dir, "host"), join(homeOf(session, "claude"), ".claude"));
  expect(await readTranscripts(session, loadAdapter("claude"))).toBeUndefined();
});

test("a report is the same however its lines are cut, and nonsense counts for nothing", () => {
  const records = [
    { role: "assistant", content: "Earlier." },
    { type: "tool_use" },
    { role: "assistant", content: "In " },
    { role: "assistant", content: "pieces." },
    { type: "result", stats: { input: 5, output_tokens: -9, cached: "many" }, error: { message: "Quota." } },
  ];
  const reader = new ReportReader(loadAdapter("gemini").read.output);
  for (const character of `warning\nnull\n${records.map((record) => JSON.stringify(record)).join("\r\n")}\n`) {
    reader.write(character);
  }
  const tokens = { "": { input: 5, output: 0, cacheRead: 0, cacheWrite: 0 } };
  expect(reader.report()).toEqual({ message: "In pieces.", error: "Quota.", tokens });
});
