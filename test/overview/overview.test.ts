import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { dollars } from "../../src/core/money.ts";
import { findRepo } from "../../src/git/repo.ts";
import { activityOf, homeOf } from "../../src/harness/places.ts";
import { newSession } from "../../src/home/sessions.ts";
import { expectTurn, readAgent } from "../../src/overview/agent.ts";
import { overlapsOf } from "../../src/overview/overlaps.ts";
import { costOf } from "../../src/overview/prices.ts";
import { mayHoldPrompt } from "../../src/overview/prompt.ts";
import { UsageMeter } from "../../src/overview/usage.ts";
import { writeRecord } from "../../src/session/records.ts";
import { BIN, newWorld } from "../support/world.ts";
import { newRig } from "../work/rig.ts";

function sampleSession() {
  const world = newWorld();
  vi.stubEnv("OMH_HOME", world.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const session = newSession(findRepo(world.repo), "s01");
  writeRecord(session, {
    harness: "claude",
    name: "fix-login",
    createdAt: "",
    usedAt: "",
  });
  return { world, session };
}

test("an agent with a prompt is not waiting until it has ended a turn", () => {
  const { world, session } = sampleSession();
  const after = (files: Record<string, string>) => {
    for (const [name, text] of Object.entries(files)) world.write(join(activityOf(session), name), text);
    return readAgent(session, "up").state;
  };
  expect(after({ state: "waiting", starts: ".", turns: "." })).toBe("idle");
  expectTurn(session);
  expect(after({})).toBe("starting");
  expect(after({ running: "", starts: ".." })).toBe("starting");
  expect(after({ state: "working" })).toBe("working");
  expect(after({ state: "waiting", turns: ".." })).toBe("waiting");
  rmSync(join(activityOf(session), "running"));
  expect(after({})).toBe("idle");
  expect(readAgent(session, "unknown").state).toBe("unknown");
});

test("a flag's value is not a prompt", () => {
  for (const args of [
    ["fix"],
    ["--", "fix"],
    ["-p", "fix"],
    ["--verbose", "fix it"],
    ["--model", "opus", "fix"],
  ])
    expect(mayHoldPrompt(args)).toBe(true);
  for (const args of [[], ["--continue"], ["--model", "opus"]]) expect(mayHoldPrompt(args)).toBe(false);
});

test("a cost is unknown unless every token has a price", () => {
  const { world } = sampleSession();
  const used = { input: 1e6, output: 1e5, cacheRead: 2e6, cacheWrite: 4e5 };
  expect(costOf({ tokens: { "claude-sonnet-4-5-20250929": used } })).toBeCloseTo(3 + 1.5 + 0.6 + 1.5);
  expect(costOf({ cost: 2, tokens: { mine: used } })).toBe(2);
  for (const tokens of [
    {},
    { "claude-sonnet-4-5": used, mine: used },
    { "gpt-5-pro": used },
    { "gpt-5": used },
  ])
    expect(dollars(costOf({ tokens }))).toBe("unknown");
  world.write(join(world.home, "prices.toml"), "[models]\nmine = { input = 2, output = 10 }\n");
  expect(costOf({ tokens: { mine: { ...used, cacheRead: 0, cacheWrite: 0 } } })).toBe(3);
  expect(dollars(0.0001)).toBe("<$0.01");
});

test("a transcript is counted once as it grows, even when a line is half written", async () => {
  const { world, session } = await newRig().start();
  const file = join(homeOf(session, "claude"), ".claude/projects/work/a.jsonl");
  const line = (id: string) => {
    const message = {
      id,
      model: "claude-haiku-4-5",
      content: [{ text: `Said ${id}` }],
      usage: { input_tokens: 1e6 },
    };
    return `${JSON.stringify({ type: "assistant", isSidechain: false, message })}\n`;
  };
  const meter = new UsageMeter(session);
  expect((await meter.read()).cost).toBeNull();
  world.write(file, line("a") + line("b").slice(0, 30));
  expect(await meter.read()).toMatchObject({ cost: 1, message: "Said a" });
  appendFileSync(file, line("b").slice(30));
  expect(await meter.read()).toMatchObject({ cost: 2, message: "Said b" });
  world.write(file, line("c"));
  expect((await meter.read()).cost).toBe(1);
  appendFileSync(file, `${"é".repeat(40 << 20)}\n${line("é".repeat(1 << 20))}${line("d")}`);
  expect(await meter.read()).toMatchObject({ cost: 3, message: "Said d" });
});

test("only unmerged work of one checkout overlaps", () => {
  const changer = (id: string, checkout: string, state: string) => ({
    id,
    checkout,
    work: { state, changedFiles: ["a", id] },
  });
  const all = [
    changer("s01", "x", "unpushed"),
    changer("s02", "x", "uncommitted"),
    changer("s03", "x", "landed"),
    changer("s04", "y", "unpushed"),
  ];
  expect(overlapsOf(all)).toEqual([[{ with: "s02", files: ["a"] }], [{ with: "s01", files: ["a"] }], [], []]);
});

test("bash completes commands, sessions and harnesses; slips get suggestions; a pipe gets help", async () => {
  const { world, session } = sampleSession();
  const offers = (...words: string[]) => {
    const script = `omh() { "${process.execPath}" "${BIN}" "$@"; }; eval "$(omh completion bash)"
      COMP_WORDS=(omh "$@"); COMP_CWORD=$#; _omh; echo "\${COMPREPLY[*]}"`;
    return `${execFileSync("bash", ["-c", script, "-", ...words], { cwd: world.repo, env: world.env })}`.trim();
  };
  expect(offers("").split(" ")).toEqual(expect.arrayContaining(["s01", "fix-login", "claude", "doctor"]));
  expect(offers("fix-login", "commit", "--k")).toBe("--keep");
  expect(offers("--new", "--name", "x", "co")).toBe("codex");
  expect(offers("s", "rm", "")).toBe("fix-login s01");
  expect(offers("race", "claude,cod")).toBe("claude,codex");

  const slip = async (word: string) => (await world.omh([word], { cwd: world.dir })).stderr;
  expect(await slip("doctro")).toContain("Did you mean doctor?");
  expect(await slip("diff")).toContain("Did you mean omh s diff?");
  expect(await world.ok([])).toContain("Usage: omh");
  mkdirSync(newSession(session.repo, "s07").worktree, { recursive: true });
  expect((await world.json(["s"])).leftovers).toEqual(["s07"]);
});
