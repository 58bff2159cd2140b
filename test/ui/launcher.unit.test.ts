import { EventEmitter } from "node:events";
import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { render } from "ink-testing-library";
import { createElement } from "react";
import stringWidth from "string-width";
import { expect, onTestFinished, test, vi } from "vitest";
import { context } from "../../src/core/context.ts";
import { OmhError } from "../../src/core/errors.ts";
import { silentReporter } from "../../src/core/reporter.ts";
import { newSession } from "../../src/home/sessions.ts";
import type { Caller } from "../../src/operations/caller.ts";
import { Launcher } from "../../src/ui/launcher/launcher.ts";
import { TerminalContext } from "../../src/ui/screens/components/terminal.tsx";
import { LauncherScreen } from "../../src/ui/screens/launcher.tsx";

const repo = { root: "/code/app", commonDir: "/code/app/.git", key: "app-12345678" };
const ESC = "\x1b";

function entry(number: number, more: object = {}) {
  return {
    session: newSession(repo, `s${`${number}`.padStart(2, "0")}`),
    ...{ harness: "claude", activeAt: Date.now(), blocked: [], overlaps: [], revision: 1 },
    agent: { state: "waiting", turns: 1, hooks: {} },
    work: { state: "uncommitted", pending: 2, uncommitted: 0, behind: 1, changedFiles: ["a"], conflicts: [] },
    lines: { added: 12, removed: 3 },
    usage: { cost: null, tokens: {}, message: "Hello." },
    ...more,
  };
}

/** What each operation answers, unless a test gives its own. */
const ANSWERS = {
  allow: { warnings: [] },
  undo: { id: "s01", to: "the start", files: ["a"] },
  stop: { outcome: "stopped" },
  push: { remote: "origin", name: "fix", commit: "a".repeat(40) },
  create: { id: "s02" },
  sync: { id: "s01", base: "main", outcome: "merged", files: 1, conflicts: [] },
  remove: { id: "s01", branch: "omh/s01", discarded: [] },
};

function open(
  entries: object[],
  { readers = {}, jobs = {}, operations: own = {}, enter = async () => 0 } = {},
) {
  /** Each call's name, its request if it has one, and whether it had the terminal. */
  const ran: unknown[][] = [];
  const recorded =
    (name: string, answer: (caller: Caller) => unknown) =>
    async (_subject: object, ...rest: any[]) => {
      ran.push([name, ...rest.slice(0, -1), ...(context().lacksTerminal ? [] : ["on the terminal"])]);
      return answer(rest.at(-1));
    };
  const operations = Object.fromEntries(
    Object.entries(ANSWERS).map(([name, answer]) => [name, recorded(name, own[name] ?? (() => answer))]),
  );
  const board = Object.assign(new EventEmitter(), {
    repo,
    entries,
    start() {},
    close() {},
    refresh() {},
    whileResting: (work) => work(),
  });
  const host = {
    repo,
    detachKey: "]",
    readers,
    operations,
    programs: { enter },
    terminalReporter: silentReporter,
    openBoard: () => board,
    openJobs: async () => jobs,
  };
  const stage = { redraw() {}, notify() {}, quit() {}, lend: (work) => work() };
  const launcher = new Launcher(host as any, stage);
  const tree = (width = 80, height = 23, color = false) =>
    createElement(
      TerminalContext,
      { value: { width, height, color } },
      createElement(LauncherScreen, { launcher }),
    );
  const { stdin, rerender, lastFrame, unmount } = render(tree());
  onTestFinished(unmount);
  const lines = (...terminal: Parameters<typeof tree>) => {
    rerender(tree(...terminal));
    return lastFrame()!.split("\n");
  };
  const text = () => lines().join("\n");
  const press = async (keys: string, then: string | RegExp) => {
    await expect.poll(() => stdin.listenerCount("readable")).toBeGreaterThan(0);
    stdin.write(keys);
    await expect.poll(text).toMatch(then);
  };
  return { launcher, lines, text, press, ran };
}

test("fifty sessions scroll, and the selection stays with its session when another goes", async () => {
  const entries = Array.from({ length: 50 }, (_, at) => entry(at + 1));
  const { text, press } = open(entries);
  expect(text()).toMatch(
    /50 sessions, 50 waiting for you.*> s01 +claude +waiting +<1m \+12 -3 +2 +1 unknown/s,
  );
  await press("j".repeat(29), /> s30.*\n +22-30 of 50/);
  entries.shift();
  expect(text()).toContain("> s30");
});

test("whatever an agent writes, no line is too wide and no control character gets out", () => {
  const nasty = fc.constantFrom(
    `${ESC}[2J`,
    `${ESC}]52;c;eA==\x07`,
    "\x9b",
    "\r",
    "\t",
    "\n",
    "日本語",
    "👩‍💻",
    "\u202e",
    " ",
  );
  const words = fc.array(fc.oneof(nasty, fc.string()), { maxLength: 30 }).map((parts) => parts.join(""));
  const entries: object[] = [];
  const { lines } = open(entries);
  const size = fc.constantFrom([80, 23], [200, 49], [30, 8]);
  const property = fc.property(words, size, fc.boolean(), (text, [width, height], color) => {
    const usage = {
      cost: 1,
      tokens: { [text]: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } },
      message: text,
    };
    const agent = entry(1, {
      name: text,
      usage,
      blocked: [text],
      overlaps: [{ with: "s02", files: [text] }],
    });
    entries.splice(0, 2, agent, { ...agent, session: newSession(repo, "s02") });
    const frame = lines(width, height, color);
    expect(frame).toHaveLength(height);
    for (const line of frame) {
      const unstyled = color ? line.replace(new RegExp(`${ESC}\\[\\d+m`, "g"), "") : line;
      expect(unstyled).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(stringWidth(stripVTControlCharacters(line))).toBeLessThanOrEqual(width);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 60 });
});

test("a long diff is paged", async () => {
  const patch = async () => [
    "diff --git a/x b/x",
    "@@ -0,0 +1 @@",
    ...Array.from({ length: 10_000 }, (_, at) => `+line ${at}`),
  ];
  const { press } = open([entry(1)], { readers: { patch } });
  await press("2", /1-\d+ of 10002.*\n x\n/);
  await press("G", "+line 9999");
});

test("removing asks first, and never discards work that the question did not name", async () => {
  let losses = { words: ["1 commit"], fingerprint: "one" };
  const { press, ran } = open([entry(1)], { readers: { losses: async () => losses } });
  await press("D", "1 commit\n");
  await press("\r", "1 Summary");
  await press(`${ESC}[200~Dy${ESC}[201~?`, "remove the session");
  await press("?", "1 Summary");
  await press("D", "Remove s01?");
  losses = { words: ["2 commits"], fingerprint: "two" };
  await press("y", "has done more meanwhile");
  expect(ran).toEqual([]);
  await press("D", "2 commits\n");
  await press("y", "Removed s01");
  expect(ran).toEqual([["remove", { agreed: "two" }]]);
});

test("each key calls its operation, and only a push has the terminal", async () => {
  const turns = async () => [
    { back: 0, commit: "a", subject: "Turn 1", date: new Date().toJSON(), files: 1 },
  ];
  const readers = { turns, harnesses: () => ["claude"], accounts: () => ["home", "work"] };
  const { press, ran } = open([entry(1, { blocked: ["example.com"] })], { readers });
  const steps = [
    ["a", "Allow a blocked"],
    ["\r", "Allow example.com?"],
    ["y", "Allowed example.com."],
    ["u", "The start"],
    ["\r", "Put 1 file back to the start."],
    ["x", "Stop s01?"],
    ["y", "s01: stopped."],
    ["p", "Push s01"],
    ["fix\r", "as fix?"],
    ["y", "to origin/fix."],
    ["n", ": harness"],
    ["\r", ": account"],
    ["jj\r", ": name"],
    ["\r", ": base"],
    ["v1\r", ": first prompt"],
    [`${ESC}[200~two\rlines${ESC}[201~\r`, "Started claude in s02."],
  ];
  for (const [keys, then] of steps) await press(keys, then);
  expect(ran).toEqual([
    ["allow", ["example.com"]],
    ["undo", { turn: 1 }],
    ["stop"],
    ["push", { name: "fix" }, "on the terminal"],
    ["create", { harness: "claude", account: "work", base: "v1", prompt: "two lines" }],
  ]);
});

test("a failure's code says whether it can be tried again on the terminal", async () => {
  const failures = [
    new OmhError("turn_running", "git cannot ask for a passphrase", { remedy: "Wait for it." }),
    new OmhError("git_failed", "the fetch failed", { evidence: "Permission denied" }),
  ];
  const sync = () => (failures.length > 0 ? Promise.reject(failures.shift()) : ANSWERS.sync);
  const { press, text, ran } = open([entry(1)], { operations: { sync } });
  await press("m", "Sync s01?");
  await press("y", /Sync of s01 did not succeed.*Wait for it/s);
  expect(text()).not.toContain("on the terminal");
  await press(ESC, "1 Summary");
  await press("m", "Sync s01?");
  await press("y", /\| Permission denied.*t try it again on the terminal/s);
  await press("t", "Merged main into s01");
  expect(ran.map((call) => call.at(-1))).toEqual([{ abort: false }, { abort: false }, "on the terminal"]);
});

test("an operation's question is a dialog that a key typed ahead cannot answer, and its notices can be read", async () => {
  const answers: unknown[] = [];
  const stop = async ({ reporter }: Caller) => {
    answers.push(await reporter.confirm("Are you sure?"));
    reporter.notice("a port was closed");
    return ANSWERS.stop;
  };
  const { press } = open([entry(1)], { operations: { stop } });
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  await press("x", "Stop s01?");
  await press("y", "Are you sure?");
  await press("y", "Are you sure?");
  expect(answers).toEqual([]);
  vi.advanceTimersByTime(1000);
  await press("y", "1 notice: press i");
  await press("i", "a port was closed");
  expect(answers).toEqual([true]);
});

test("leaving lets a running operation end, and answers no to what it asks", async () => {
  const stop = async ({ reporter }: Caller) => {
    const answers = [await reporter.confirm("First?"), await reporter.confirm("Second?")];
    return { outcome: answers.join(" ") };
  };
  const { press, launcher } = open([entry(1)], { operations: { stop } });
  await press("x", "Stop s01?");
  await press("y", "First?");
  expect(await launcher.leave()).toMatchObject([{ title: "Stop of s01", text: "s01: false false." }]);
});

test("a program that cannot be entered, or a bug in an operation, leaves the screen working", async () => {
  const enter = () => Promise.reject(new OmhError("no_credential", "claude has no key"));
  const stop = () => Promise.reject(new TypeError("x is undefined"));
  const { press } = open([entry(1)], { enter, operations: { stop } });
  await press("\r", /claude in s01 did not succeed.*has no key/s);
  await press(ESC, "1 Summary");
  await press("x", "Stop s01?");
  await press("y", "unexpected failure: x is undefined");
});

test("jobs show as a tree, with why they wait and the end of their output", async () => {
  const job = (id: string, depth: number, more: object) => ({
    id,
    depth,
    agent: "bob",
    action: "ask",
    prompt: "Go",
    ...more,
  });
  let output = "first";
  const jobs = {
    jobs: [job("j1", 0, { state: "running" }), job("j2", 1, { state: "queued", why_stuck: "bob is busy" })],
    output: (id: string) => (id === "j1" ? output : ""),
    close() {},
  };
  const { press, text } = open([], { jobs });
  await press("o", /> j1 +bob +ask +running.*└ j2 +bob +ask +queued +bob is busy.*first/s);
  output += `${"\nmore".repeat(100)}\nlast`;
  expect(text()).toContain(" last\n");
  await press("j", /waiting +bob is busy/);
  await press("o", "No sessions yet");
});

test("a pane keeps its place while the help is open, and a long message scrolls", async () => {
  const patch = async () => Array.from({ length: 100 }, (_, at) => `+line ${at}`);
  const output = Array.from({ length: 60 }, (_, at) => `fault ${at}`).join("\n");
  const sync = () => Promise.reject(new OmhError("conflict", "it stopped", { remedy: output }));
  const { press, text } = open([entry(1)], { readers: { patch }, operations: { sync } });
  await press("2", "+line 0");
  await press("G", "+line 99");
  await press("?", "remove the session");
  await press("q", "+line 99");
  await press("m", "Sync s01?");
  await press("y", /did not succeed .* 1-\d+ of 61/);
  await press("j".repeat(20), "fault 59");
  await press("k", /fault 54\nit stopped/);
  expect(text()).toContain("> s01");
});

test("at any size the title is on the first row and the keys are on the last", () => {
  const { lines } = open(Array.from({ length: 12 }, (_, at) => entry(at + 1)));
  for (const [width, height] of [
    [100, 50],
    [40, 12],
    [80, 24],
  ]) {
    const frame = lines(width, height);
    expect([frame.length, frame[0], frame.at(-1)]).toEqual([
      height,
      expect.stringMatching(/^omh /),
      expect.stringMatching(/q quit$/),
    ]);
    expect(frame.join("\n")).toMatch(/> s01.*\n─ s01 \[1 Summary\]/s);
  }
});
