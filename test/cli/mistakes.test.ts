import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld } from "../support/world.ts";

test.for([
  ["repo trsut", "trsut is not a command of omh repo\n  Did you mean trust? Its commands are set,"],
  ["config mcp remove docs", "remove is not a command of omh config mcp"],
  ["config set network=open", "Usage: omh config set [options] <key> <value...>"],
  ["s commit --kep", "Did you mean --keep?"],
  ["s down s02", "Put the session first: omh s02 down"],
  ["s s02 diff", "Put the session first: omh s02 diff"],
  ["s shell", "For the session used last: omh shell"],
  ["config mcp import codx", "codx is neither a harness nor a file\n  Did you mean codex?"],
  ["s1 diff", "Did you mean s01?"],
  ["s02 prune", "prune is not about one session"],
  ["s02 down --all", "--all does not go with one session"],
  ["init cluade", "there is no harness called cluade"],
])("omh %s says what to type, and writes nothing", async ([line, said]) => {
  const world = newWorld();
  const { code, stderr } = await world.omh(line.split(" "));
  expect([code, stderr]).toEqual([2, expect.stringContaining(said)]);
  expect(existsSync(join(world.repo, ".omh"))).toBe(false);
});

test("a checkout that cannot be read is not taken for no checkout", async () => {
  const world = newWorld();
  const cwd = join(world.dir, "moved");
  world.write(join(cwd, ".git"), "gitdir: /nowhere\n");
  expect((await world.omh(["info"], { cwd })).stderr).toContain("does not lead to a git repository");
  await world.ok(["info"], { cwd: world.dir });
});

test("set says what a list no longer has", async () => {
  const world = newWorld({ files: { ".omh/settings.toml": 'packages = ["libpq-dev"]\n' } });
  expect(await world.ok(["repo", "set", "packages", "jq"])).toContain('in place of ["libpq-dev"]');
  expect(await world.ok(["repo", "set", "packages", "jq", "bc"])).not.toContain("in place of");
});

test("import takes a capability alone, in the singular, or after the harness", async () => {
  const world = newWorld();
  world.write(join(world.userHome, ".claude/CLAUDE.md"), "Be brief.\n");
  world.write(join(world.userHome, ".claude/commands/ship.md"), "Ship.\n");
  for (const words of [["rules"], ["rule", "claude"], ["claude", "rules"]])
    expect((await world.json(["--dry-run", "import", ...words])).outcomes).toMatchObject([{ kind: "rules" }]);
});
