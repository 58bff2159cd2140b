import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { valueAt } from "../../src/core/tree.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { argsFor, harnessCommand } from "../../src/harness/command.ts";
import { adapterNames } from "../../src/harness/names.ts";
import { renderEvents } from "../../src/harness/render/hooks.ts";
import { newWorld } from "../support/world.ts";

const CLAUDE = readFileSync(shipped("adapters", "claude.toml"), "utf8");

function withAdapter(name: string, text: string): string {
  const world = newWorld();
  vi.stubEnv("OMH_HOME", world.home);
  const file = join(world.home, "adapters", `${name}.toml`);
  world.write(file, text);
  return file;
}

afterEach(() => vi.unstubAllEnvs());

test("your adapter joins the shipped ones, and an unknown name lists them", () => {
  withAdapter("mine", CLAUDE.replace('name = "claude"', 'name = "mine"'));
  const names = ["claude", "codex", "gemini", "kimi", "mine", "omp", "opencode"];
  expect(adapterNames().map((name) => loadAdapter(name).name)).toEqual(names);
  const refusal = expect.objectContaining({ exitCode: 2, remedy: expect.stringContaining(names.join(", ")) });
  expect(() => loadAdapter("../adapters/claude")).toThrow(refusal);
});

test("a copy saved with a BOM and CRLF is the same adapter", () => {
  const file = withAdapter("claude", `\ufeff${CLAUDE.replaceAll("\n", "\r\n")}`);
  const copy = loadAdapter("claude");
  vi.stubEnv("OMH_HOME", newWorld().home);
  expect(copy).toEqual({ ...loadAdapter("claude"), file });
});

test.each([
  ['bin = "claude"', "bin = ", /:3:\d+: not valid TOML/],
  ['bin = "claude"', "", "`bin` is missing"],
  ['bin = "claude"', "bin = 3", "`bin` must be a string"],
  ['name = "claude"', 'name = "other"', "the file is named for claude"],
  ['path = "~/.claude/skills"', 'pth = "~/.claude/skills"', "unknown key `capabilities.skills.pth`"],
  ['path = "~/.claude/skills"', 'path = "/etc/skills"', "`capabilities.skills.path` must start with ~/"],
  ['path = "~/.claude/skills"', 'path = "~/../../skills"', "`capabilities.skills.path` must start with ~/"],
  ['path = "~/.claude.json"', 'path = "~/.claude.ini"', "`capabilities.mcp.path` must end in .json"],
  ['render = "groups"', 'render = "yaml"', "must be one of groups, list, plugin"],
  ['render = "groups"', 'render = "plugin"', "must name a file beside the adapter"],
])("%s as %s is refused by file and key", (right, wrong, message) => {
  const file = withAdapter("claude", CLAUDE.replace(right, wrong));
  expect(() => loadAdapter("claude")).toThrow(file);
  expect(() => loadAdapter("claude")).toThrow(message);
});

test("approvals are off unless the settings or the user's own arguments say otherwise", () => {
  const words = (name: string, args: string[], approvals: "off" | "ask") =>
    harnessCommand(loadAdapter(name), args, { approvals })
      .slice(1)
      .filter((word) => !/^--settings$|omh\.json$/.test(word));
  expect(words("claude", ["-c"], "off")).toEqual(["claude", "--dangerously-skip-permissions", "-c"]);
  expect(words("claude", ["-c"], "ask")).toEqual(["claude", "--permission-mode", "default", "-c"]);
  expect(words("claude", ["--permission-mode=plan"], "off")).toEqual(["claude", "--permission-mode=plan"]);
});

test("a prompt stays one word of text, whatever is in it", () => {
  const prompt = "--help {{id}} $& `x`";
  expect(argsFor(loadAdapter("codex"), "headless-resume", { prompt, id: "7" }).slice(-2)).toEqual([
    "7",
    ` ${prompt}`,
  ]);
  expect(() => argsFor(loadAdapter("kimi"), "first-prompt", { prompt })).toThrow(
    "no `first-prompt` arguments",
  );
});

test("codex trusts exactly the hooks that omh renders", () => {
  const { always, capabilities } = loadAdapter("codex");
  const events: any = renderEvents(capabilities.hooks!, "/omh/bin/hook").hooks;
  const trusted = Object.entries<any>(events).map(([event, [{ hooks }]]) => {
    const event_name = event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
    const identity = {
      event_name,
      hooks: [{ async: false, command: hooks[0].command, timeout: 600, type: "command" }],
    };
    const hash = createHash("sha256").update(JSON.stringify(identity)).digest("hex");
    return [`${capabilities.hooks!.path}:${event_name}:0:0`, { trusted_hash: `sha256:${hash}` }];
  });
  expect(valueAt(always.files["~/.codex/config.toml"], "hooks.state")).toEqual(Object.fromEntries(trusted));
});
