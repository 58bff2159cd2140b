import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { recordCosts } from "../../src/profile/costs.ts";
import { loadProfile } from "../../src/profile/profile.ts";
import { explainName } from "../../src/profile/why.ts";
import { refusal } from "../support/refusals.ts";
import { checkout, own, servers, skill } from "./fixture.ts";

test("omh repo shows which layer won, and a write says when it is outranked", async () => {
  const { world } = checkout({ ".omh/settings.toml": 'idle_timeout = "1h"\nnetwork = "open"' });
  const { stderr } = await world.omh(["config", "set", "idle_timeout", "5m"]);
  expect(stderr).toMatch(/outranked by the committed layer's "1h".*omh repo unset --shared idle_timeout/);
  await world.ok(["repo", "disable", "memory"]);
  const shown = await world.ok(["repo"]);
  expect(shown).toMatch(/idle_timeout +committed +"1h" +over yours "5m"/);
  expect(shown).toMatch(/network +default +"listed" +committed "open" is not accepted/);
  expect(shown).toMatch(/^features +codegraph, git-notice/m);
});

test("no listing shows a token, or passes on a repository's escape sequence", async () => {
  const { world } = checkout({
    ".omh/settings.toml": 'checks = "\\u001b[2J\\u009b"',
    ".omh/hooks/\x1b[2J.json": '{"on":"turn-end","run":"x"}',
  });
  const commands = [
    [
      "config",
      "mcp",
      "add",
      "db",
      "--env",
      "PW=s3cr3t",
      "--",
      "db",
      "--api-key",
      "s3cr3t",
      "pg://u:s3cr3t@h/d",
    ],
    [
      "config",
      "mcp",
      "add",
      "far",
      "https://a.test/mcp?k=s3cr3t",
      "--header",
      "Authorization: Bearer s3cr3t",
    ],
    ["repo", "set", "mcp.db.env.PW", "s3cr3t"],
    ["--json", "config", "set", "env.GH_TOKEN", "s3cr3t"],
    ["config", "mcp", "ls"],
    ["repo"],
    ["--json", "repo"],
    ["why", "env"],
  ];
  for (const command of commands) {
    const { code, stdout, stderr } = await world.omh(command);
    expect(code, stderr).toBe(0);
    for (const unwanted of ["s3cr3t", "\x1b", "\x9b"]) expect(stdout + stderr).not.toContain(unwanted);
  }
  expect(loadProfile(undefined).mcp.slice(0, 2)).toMatchObject([
    { command: "db", args: ["--api-key", "s3cr3t", "pg://u:s3cr3t@h/d"], env: { PW: "s3cr3t" } },
    { transport: "http", headers: { Authorization: "Bearer s3cr3t" } },
  ]);
});

test("mcp import adds what is new and valid, and rm removes even a broken server", async () => {
  const { world, write, at } = checkout({
    "~/mcp.json": '// mine\n{"mcpServers": {"a": {"command": "mine"}, "broken": {}}}',
    ".mcp.json": servers({ a: { command: "theirs" }, b: { command: "b" }, c: { command: 1 } }),
  });
  await world.ok(["config", "mcp", "rm", "broken"]);
  expect(await world.ok(["config", "mcp", "import", ".mcp.json"])).toMatch(/added +claude +mcp\/b/);
  expect(loadProfile(undefined).mcp.slice(0, 2)).toMatchObject([{ command: "mine" }, { command: "b" }]);
  expect(readFileSync(at("~/mcp.json"), "utf8")).toContain("// mine");
  write("~/mcp.json", "{ half");
  expect((await world.omh(["config", "mcp", "add", "d", "d"])).code).toBe(1);
  expect(readFileSync(at("~/mcp.json"), "utf8")).toBe("{ half");
});

test("config edit creates a valid entry, and reports a fault in what was saved", async () => {
  const { world, at } = checkout();
  for (const capability of ["skills", "hooks"])
    await world.ok(["config", "edit", capability, "my own"], { env: { EDITOR: "true" } });
  const { skills, hooks } = loadProfile(undefined);
  expect([own(skills), own(hooks)]).toEqual([["my own"], ["my own"]]);
  const { code, stderr } = await world.omh(["config", "edit"], { env: { EDITOR: "echo 'typo = 1' >>" } });
  expect([code, stderr]).toEqual([1, expect.stringContaining("unknown key typo")]);
  expect(readFileSync(at("~/settings.toml"), "utf8")).toContain("typo = 1");
  expect((await world.omh(["config", "edit", "rules", "../x"], { env: { EDITOR: "true" } })).code).toBe(2);
});

test("config rm keeps a copy, and of a symlink removes only the link", async () => {
  const { world, at } = checkout({ "~/skills/a/SKILL.md": skill("a"), "~/dotfiles/b/SKILL.md": skill("b") });
  symlinkSync("../dotfiles/b", at("~/skills/b"));
  const { keptAt } = await world.json(["config", "rm", "skills", "a"]);
  await world.ok(["config", "rm", "skills", "b"]);
  expect(readdirSync(at("~/skills"))).toEqual([]);
  expect(readFileSync(join(keptAt, "SKILL.md"), "utf8")).toBe(skill("a"));
  expect(existsSync(at("~/dotfiles/b/SKILL.md"))).toBe(true);
});

test("a dry run of each change writes nothing", async () => {
  const { world } = checkout({ "~/rules/a.md": "A", ".omh/settings.toml": 'network = "open"' });
  const listing = () => readdirSync(world.dir, { recursive: true, encoding: "utf8" }).sort();
  const before = listing();
  const commands = [
    "config set notify off",
    "config rm rules a",
    "config edit rules b",
    "config mcp add a b",
    "repo set account a",
    "repo trust",
    "repo disable memory",
    "unuse rules a",
  ];
  for (const command of commands)
    expect(await world.ok(["--dry-run", ...command.split(" ")])).toMatch(/^Would /);
  expect(listing()).toEqual(before);
  expect(readFileSync(join(world.repo, ".omh/settings.toml"), "utf8")).toBe('network = "open"');
});

test("why tells whose each thing is", () => {
  const { repo, write } = checkout({
    "~/rules/style.md": "Be brief.",
    "~/adapters/claude.toml": "# edited",
    ".omh/hooks/lint.json": '{"on":"turn-end","run":"x"}',
  });
  const names = [
    "claude",
    "codex",
    "git-notice",
    "git-turn",
    "tdd-guard",
    "rules/style",
    "lint",
    "test-every-turn",
    "carry_in",
  ];
  expect(names.map((name) => explainName(repo, name)[0].verdict)).toEqual([
    ...["differs from shipped", "omh's choice", "omh's choice", "generated at launch", "not installed"],
    ...["yours", "this repository's", "rejected", "a setting"],
  ]);
  const figures = () => explainName(repo, "mcp/memory")[0].facts.filter(([, text]) => text.includes("bytes"));
  expect(figures()).toHaveLength(2);
  recordCosts("claude", [
    { capability: "rules", name: "style", bytes: 41, tokens: 10 },
    { capability: "mcp", name: "memory", bytes: 77, tokens: 19 },
  ]);
  expect(figures()).toEqual([["costs", expect.stringContaining("77 bytes")]]);
  expect(explainName(repo, "style")[0].facts).toContainEqual(["costs", expect.stringContaining("41 bytes")]);
  expect(refusal("not_found", () => explainName(repo, "tdd-gaurd"))).toContain("Did you mean tdd-guard?");

  write("~/base/notes.toml", "");
  expect(explainName(repo, "git-turn")).toHaveLength(1);
  write("~/base/9999.01.toml", 'version = "9999.01"');
  expect(refusal("internal_error", () => explainName(repo, "git-turn"))).toMatch(
    /9999.01.toml declares no base-set entries.*omh init/s,
  );
  write("~/settings.toml", 'network = "wide"');
  expect(explainName(repo, "network")[0].facts).toContainEqual([
    "value",
    expect.stringContaining("cannot tell"),
  ]);
});

test("in a repository of dotfiles at ~, omh's home is not taken for the repository's .omh", async () => {
  const { world } = checkout({
    "~/mcp.json": servers({ a: { command: "a" } }),
    "~/settings.toml": 'notify = "off"',
  });
  const cwd = world.makeRepo("home", {});
  expect(await world.ok(["repo"], { cwd })).toMatch(/notify +yours +"off"\n/);
  expect((await world.omh(["repo", "disable", "memory"], { cwd })).stderr).toContain("is omh's home");
});

test("a dry run hides a variable whose name suggests a secret", async () => {
  const { world } = checkout({ "~/settings.toml": '[env]\nAPI_TOKEN = "private"\nCI = "1"\n' });
  expect((await world.json(["--dry-run", "shell"])).env).toMatchObject({ API_TOKEN: "(hidden)", CI: "1" });
});
