import { execFileSync } from "node:child_process";
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { nativeHooks, scriptOf } from "../../../src/harness/guest/native-hooks.ts";
import { filesBelow } from "../../../src/profile/entries.ts";
import { newWorld, type World } from "../../support/world.ts";

const read = (w: World, path: string) => readFileSync(join(w.home, path), "utf8");
const SKILL = "---\nname: review\ndescription: Reviews\n---\nLook closely.\n";
const command = (text: string, matcher?: string) => [
  { matcher, hooks: [{ type: "command", command: text }] },
];

function put(w: World, files: Record<string, string | object>): void {
  for (const [path, value] of Object.entries(files)) {
    w.write(join(w.userHome, path), typeof value === "string" ? value : JSON.stringify(value));
  }
}

function link(w: World, path: string, target: string): void {
  mkdirSync(dirname(join(w.userHome, path)), { recursive: true });
  symlinkSync(join(w.userHome, target), join(w.userHome, path));
}

async function imported(w: World, ...args: string[]): Promise<Record<string, string>> {
  const { outcomes } = await w.json(["import", ...args]);
  const line = ({ kind, name, status, note }: any) => [
    `${kind}/${name.replace(/-[0-9a-f]{6}$/, "")}`,
    note ? `${status}: ${note}` : status,
  ];
  return Object.fromEntries(outcomes.map(line));
}

test("a whole Claude Code setup arrives, with its plugins and settings, and what cannot is named", async () => {
  const w = newWorld();
  const plugin = ".claude/plugins/cache/market/kit/1.0";
  put(w, {
    ".claude/CLAUDE.md": "\ufeffBe brief.\r\n@~/notes/style.md\r\n",
    "notes/style.md": "Use tabs.\n",
    ".claude/rules/tests.md": "Write tests.\n",
    ".claude/skills/review/SKILL.md": SKILL,
    ".claude/commands/git/ship.md": "Ship $ARGUMENTS\n",
    ".claude/agents/critic.md": "Criticise.\n",
    ".claude/status.sh": "#!/bin/bash\necho 'all well'\n",
    ".claude.json": {
      history: "x".repeat(2 << 20),
      mcpServers: { docs: { command: "npx", args: ["docs"] } },
    },
    ".claude/settings.json": {
      model: "opus",
      env: { ANTHROPIC_API_KEY: "made-up-secret", MAX_THINKING_TOKENS: "9" },
      statusLine: { type: "command", command: "~/.claude/status.sh" },
      enabledPlugins: { "kit@market": true, "off@market": false },
      hooks: {
        PostToolUse: command("make fmt", "Edit|Write"),
        PreToolUse: command("jq -e .tool_input.command || exit 2", "Bash"),
        Stop: command("python3 ~/bin/ping.py"),
      },
    },
    ".claude/plugins/installed_plugins.json": {
      plugins: Object.fromEntries(
        ["kit", "off"].map((name) => [
          `${name}@market`,
          [{ installPath: join(w.userHome, plugin.replace("kit", name)) }],
        ]),
      ),
    },
    [`${plugin}/skills/review/SKILL.md`]: `${SKILL}And again.\n`,
    [`${plugin}/.mcp.json`]: {
      web: { type: "http", url: "https://example.test/mcp" },
      own: { command: "$CLAUDE_PLUGIN_ROOT/run" },
    },
    [`${plugin.replace("kit", "off")}/commands/unwanted.md`]: "No.\n",
  });
  await w.ok(["--dry-run", "import"]);
  expect(existsSync(w.home)).toBe(false);

  const added = [
    "rules/claude",
    "rules/tests",
    "skills/review",
    "skills/kit-review",
    "mcp/docs",
    "mcp/web",
    "commands/git-ship",
    "subagents/critic",
    "hooks/claude-post-tool-use",
    "settings/model",
    "settings/env",
    "settings/statusLine",
  ];
  expect(await imported(w)).toEqual({
    ...Object.fromEntries(added.map((name) => [name, "added"])),
    "mcp/own": expect.stringContaining("skipped: it runs from its plugin's folder"),
    "hooks/claude-pre-tool-use": expect.stringContaining("added: for claude alone"),
    "hooks/claude-stop": expect.stringContaining("skipped: it runs ~/bin/ping.py"),
    "settings/env.ANTHROPIC_API_KEY": expect.stringContaining("skipped: it looks like a secret"),
  });
  expect(read(w, "rules/claude.md")).toBe("Be brief.\nUse tabs.\n");
  const { claude } = parse(read(w, "settings.toml")).harness as any;
  expect(claude).toMatchObject({ model: "opus", hooks: { PreToolUse: [{ matcher: "Bash" }] } });
  expect(claude.env).toEqual({ MAX_THINKING_TOKENS: "9" });
  expect(execFileSync("sh", ["-c", claude.statusLine.command], { encoding: "utf8" })).toBe("all well\n");
  expect(w.git(["status", "--porcelain"])).toBe("");

  w.write(join(w.home, "subagents/critic.md"), "Mine.\n");
  const again = await imported(w, "claude");
  expect(Object.values(again).filter((line) => line.startsWith("added"))).toEqual([]);
  expect(again["subagents/critic"]).toContain("another of that name");
  expect(read(w, "subagents/critic.md")).toBe("Mine.\n");

  const to = join(w.dir, "my setup");
  await w.ok(["eject", "claude", "--to", to]);
  expect(
    JSON.parse(readFileSync(join(to, "home/.claude/settings.json"), "utf8")).hooks.PreToolUse,
  ).toHaveLength(2);
});

test("a guard brings the scripts that it runs, and none of the private files that it names", async () => {
  const w = newWorld();
  const plugin = ".claude/plugins/cache/market/kit/1.0";
  const guards = [
    { command: "/opt/homebrew/bin/python3 /Users/ada/.claude/hooks/guard.py --deny ~/keys.sh" },
    { command: "node", args: [join(w.userHome, ".claude/top.js")] },
    { command: "grep -q 'rm -rf ~/' && exit 2" },
    { command: "afplay ~/ding.aiff" },
  ];
  put(w, {
    ".claude/settings.json": {
      enabledPlugins: { "kit@market": true },
      hooks: { PreToolUse: [{ hooks: guards.map((one) => ({ type: "command", ...one })) }] },
    },
    ".claude/hooks/guard.py":
      "from utils.rules import load\nload('patterns.yaml', '.env', 'linked', '~/.aws/credentials')",
    ".claude/top.js": 'deny("history.jsonl", "keys.sh", "~/keys.sh");\nrun("~/bin/more.sh")',
    "bin/more.sh": "#!/bin/sh",
    ".claude/plugins/installed_plugins.json": {
      plugins: { "kit@market": [{ installPath: join(w.userHome, plugin) }] },
    },
    [`${plugin}/hooks/hooks.json`]: {
      hooks: { PreToolUse: command("python3 ${CLAUDE_PLUGIN_ROOT}/hooks/a.py") },
    },
    [`${plugin}/hooks/a.py`]: "import core.engine",
    ...Object.fromEntries(
      [
        ...["utils/rules.py", "utils/__init__.py", "patterns.yaml", ".env", "other.py"].map(
          (name) => `.claude/hooks/${name}`,
        ),
        ...[
          ".aws/credentials",
          ".claude/history.jsonl",
          ".claude/keys.sh",
          "keys.sh",
          `${plugin}/core/engine.py`,
        ],
      ].map((path) => [path, "text"]),
    ),
  });
  link(w, ".claude/hooks/linked", ".aws/credentials");
  await w.ok(["--dry-run", "import"]);
  expect(existsSync(w.home)).toBe(false);

  const statuses = async () =>
    (await w.json(["import", "hooks", "claude"])).outcomes.map(({ status }: any) => status);
  expect(await statuses()).toEqual(["added", "added", "added", "skipped", "added"]);
  const copied = [
    ...["guard.py", "patterns.yaml", "utils/__init__.py", "utils/rules.py"].map(
      (name) => `.claude/hooks/${name}`,
    ),
    ...[".claude/top.js", ".omh-plugins/kit/core/engine.py", ".omh-plugins/kit/hooks/a.py", "bin/more.sh"],
  ];
  expect(filesBelow(join(w.home, "guard-files/claude")).sort()).toEqual(copied);
  const { hooks } = (parse(read(w, "settings.toml")).harness as any).claude;
  expect(nativeHooks(hooks).map(({ handler }) => scriptOf(handler))).toEqual([
    "python3 /home/agent/.claude/hooks/guard.py --deny ~/keys.sh",
    "node /home/agent/.claude/top.js",
    guards[2].command,
    "export CLAUDE_PLUGIN_ROOT=/home/agent/.omh-plugins/kit; python3 /home/agent/.omh-plugins/kit/hooks/a.py",
  ]);

  put(w, { "bin/more.sh": "#!/bin/bash" });
  expect(await statuses()).toEqual(["present", "present", "present", "skipped", "present"]);
  expect(await w.ok(["import", "hooks", "claude"])).toContain("keeps its own bin/more.sh");
  await w.ok(["eject", "claude", "--to", join(w.dir, "out")]);
  expect(filesBelow(join(w.dir, "out/home"))).toEqual(expect.arrayContaining(copied));
});

test("a dotfile manager's links are followed, and links to other things are not", async () => {
  const w = newWorld();
  put(w, {
    "dot/CLAUDE.md": "Linked.\n",
    "dot/whole/SKILL.md": SKILL,
    "dot/each/SKILL.md": SKILL,
    "store/each/run.sh": "true\n",
    private: "made-up-secret",
    ".claude/skills/leaky/SKILL.md": SKILL,
  });
  link(w, ".claude/CLAUDE.md", "dot/CLAUDE.md");
  link(w, ".claude/skills/whole", "dot/whole");
  link(w, ".claude/skills/each/SKILL.md", "dot/each/SKILL.md");
  link(w, ".claude/skills/each/run.sh", "store/each/run.sh");
  link(w, ".claude/skills/leaky/private", "private");
  link(w, ".claude/skills/broken", "nowhere");
  link(w, ".claude/commands/leak.md", "private");
  expect(await imported(w, "claude")).toEqual({
    ...{ "rules/claude": "added", "skills/whole": "added", "skills/each": "added" },
    "skills/leaky": expect.stringContaining("leads out of the skill"),
    "skills/broken": expect.stringContaining("which is not there"),
    "commands/leak": expect.stringContaining("another kind of file"),
  });
  expect(read(w, "skills/each/run.sh")).toBe("true\n");
  expect(readdirSync(join(w.home, "skills"))).toEqual(["each", "whole"]);
});

test("other harnesses' formats are translated, and a broken file is an error that costs nothing else", async () => {
  const w = newWorld();
  put(w, {
    ".codex/config.toml":
      'model = "gpt"\n[mcp_servers.issues]\nurl = "https://example.test"\nbearer_token_env_var = "ISSUES"\n',
    ".codex/agents/critic.toml": 'description = "Picks holes"\ndeveloper_instructions = "Criticise."\n',
    ".gemini/commands/ship.toml": 'prompt = "Ship {{args}}"\n',
    ".gemini/settings.json": "{ broken",
    ".omp/agent/config.yml": "theme:\n  dark: moss\n",
  });
  const { code, stderr } = await w.omh(["import"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(".gemini/settings.json:1")]);
  expect(read(w, "commands/ship.md")).toBe("Ship $ARGUMENTS\n");
  expect(read(w, "subagents/critic.md")).toBe('---\ndescription: "Picks holes"\n---\n\nCriticise.\n');
  expect(JSON.parse(read(w, "mcp.json")).mcpServers.issues.headers.Authorization).toMatch(
    /^Bearer \$\{ISSUES\}$/,
  );
  expect(parse(read(w, "settings.toml")).harness).toEqual({
    codex: { model: "gpt" },
    omp: { theme: { dark: "moss" } },
  });
});

test("what would take the catalogue past a limit is skipped, and launches go on", async () => {
  const w = newWorld();
  const full = (letter: string) => letter.repeat((1 << 20) - 10);
  for (let at = 0; at < 31; at++) w.write(join(w.home, `rules/${at}.md`), full("x"));
  for (const [folder, count] of Object.entries({ "commands/old": 9998, skills: 9999, hooks: 9999 })) {
    const first = join(w.home, folder, "0");
    w.write(first, "");
    for (let at = 1; at < count; at++) linkSync(first, `${first}${at}`);
  }
  const server = (letter: string) => ({ command: "run", args: [letter.repeat(600_000)] });
  put(w, {
    ...{ ".claude/rules/a.md": full("a"), ".claude/rules/b.md": full("b"), ".claude/rules/c.md": "Short.\n" },
    ...{ ".claude/commands/a.md": "A\n", ".claude/commands/b.md": "B\n" },
    ...{ ".claude/skills/a/SKILL.md": SKILL, ".claude/skills/b/SKILL.md": SKILL },
    ".claude.json": { mcpServers: { a: server("a"), b: server("b"), c: { command: "run" } } },
    ".claude/settings.json": {
      hooks: {
        SessionStart: command("make\u00a0news"),
        Stop: command("make lint"),
        PostToolUse: command("make fmt"),
      },
    },
  });
  const tooMany = expect.stringMatching(/^skipped: .* limit of 10000 files$/);
  const added = ["rules/a", "rules/c", "commands/a", "skills/a", "mcp/a", "mcp/c", "hooks/claude-stop"];
  expect(await imported(w, "claude")).toEqual({
    ...Object.fromEntries(added.map((name) => [name, "added"])),
    ...{ "commands/b": tooMany, "skills/b": tooMany, "hooks/claude-post-tool-use": tooMany },
    "rules/b": expect.stringMatching(/^skipped: .* limit of 32 MiB$/),
    "mcp/b": expect.stringMatching(/^skipped: .* too large/),
    "hooks/claude-session-start": expect.stringMatching(/^skipped: .* no-break space/),
  });
  await w.ok(["--dry-run", "claude"]);
});

test("a hook that its harness saved again in another form is not imported twice", async () => {
  const w = newWorld();
  const save = (handler: (command: string) => object) => {
    const [Stop, PreToolUse] = ["make lint", "exit 2"].map((text) => [
      { matcher: null, hooks: [handler(text)] },
    ]);
    put(w, { ".claude/settings.json": { hooks: { Stop, PreToolUse } } });
  };
  save((command) => ({ type: "command", command, timeout: null }));
  expect(Object.values(await imported(w, "claude"))).toEqual(["added", expect.stringMatching(/^added/)]);
  save((command) => ({ command, type: "command" }));
  expect(Object.values(await imported(w, "claude"))).toEqual(["present", "present"]);
});

test("broken YAML is named by its line", async () => {
  const w = newWorld();
  put(w, { ".omp/agent/config.yml": "theme:\r\tdark: moss\r" });
  expect((await w.omh(["import", "omp"])).stderr).toContain("config.yml:2:1: not valid YAML: tab as indent");
});

test("hooks that are imported by name go to the repository, and are selected", async () => {
  const w = newWorld({ files: { ".omh/settings.toml": "[use]\nhooks = []\n" } });
  put(w, { "other.json": { hooks: { Stop: command("make lint") } } });
  await w.ok(["import", "hooks", "claude", "--from", join(w.userHome, "other.json")]);
  const [file = ""] = readdirSync(join(w.repo, ".omh/hooks"));
  expect(JSON.parse(readFileSync(join(w.repo, ".omh/hooks", file), "utf8"))).toEqual({
    on: "turn-end",
    run: "make lint",
  });
  expect(readFileSync(join(w.repo, ".omh/settings.toml"), "utf8")).toContain(file.replace(".json", ""));
});

test("eject writes files whose hooks run without omh, and overwrites nothing", async () => {
  const w = newWorld();
  put(w, {
    ".omh/rules/mine.md": "Be brief.\n",
    ".omh/skills/review/SKILL.md": SKILL,
    ".omh/commands/look.md": "Look in /work/src.\n",
    ".omh/hooks/stop.json": { on: "turn-end", run: "touch ran" },
  });
  const to = join(w.dir, "my setup");
  await w.ok(["--dry-run", "eject", "claude", "--to", to]);
  expect(existsSync(to)).toBe(false);
  const { mentionSandbox } = await w.json(["eject", "claude", "--to", to]);
  expect(mentionSandbox).toContain("home/.claude/commands/look.md");
  expect(mentionSandbox).not.toContain("home/.claude/settings.json");
  expect(readFileSync(join(to, "home/.claude/skills/review/SKILL.md"), "utf8")).toBe(SKILL);
  expect(statSync(join(to, "home/.claude.json")).mode & 0o777).toBe(0o600);
  const { hooks } = JSON.parse(readFileSync(join(to, "home/.claude/settings.json"), "utf8"));
  execFileSync("sh", ["-c", hooks.Stop[0].hooks[0].command], { env: w.env, cwd: w.dir, input: "{}" });
  expect(existsSync(join(w.dir, "ran"))).toBe(true);

  expect((await w.omh(["eject", "claude", "--to", to])).stderr).toContain("overwrites nothing");
  symlinkSync(w.repo, join(w.dir, "alias"));
  expect((await w.omh(["eject", "claude", "--to", join(w.dir, "alias/out")])).stderr).toContain(
    "in the checkout",
  );
});
