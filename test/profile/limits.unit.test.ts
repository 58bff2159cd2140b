import { mkdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { importSetup } from "../../src/harness/transfer/import.ts";
import { loadProfile } from "../../src/profile/profile.ts";
import { refusal } from "../support/refusals.ts";
import { checkout, own, skill } from "./fixture.ts";

const variables = (count: number) =>
  `[env]\n${Array.from({ length: count }, (_, at) => `V${at} = "x"\n`).join("")}`;

test.for(
  [
    [".omh/settings.toml", variables(2001), "more than 2000 keys"],
    [".omh/settings.toml", `env.A = "${"x".repeat(130_001)}"`, "env.A has more than 130000 bytes"],
    [".omh/settings.toml", `[harness.claude]\n${"a.".repeat(50_000)}a = 1`, "nests more than 64 deep"],
    [".omh/hooks/a.json", `{"on":${"[".repeat(200_000)}${"]".repeat(200_000)}}`, "nests more than 64 deep"],
    [".omh/hooks/a.json", `//\n${"[".repeat(200_000)}`, "nests more than 64 deep"],
  ].map(([path, text, fault]) => ({ path, fault, text: () => text })),
)("$path is refused: $fault", ({ path, text, fault }) => {
  const { repo } = checkout({ [path]: text() });
  expect(refusal("limit_exceeded", () => loadProfile(repo))).toContain(fault);
});

test("a settings file at its limit is read whole", () => {
  const { repo } = checkout({ "~/settings.toml": variables(2000) });
  expect(Object.keys(loadProfile(repo).settings.env)).toHaveLength(2000);
});

test("links that multiply a folder of rules are followed only so far", () => {
  const { repo, at } = checkout();
  for (let level = 0; level <= 20; level++) mkdirSync(at(`~/rules/.${level}`), { recursive: true });
  for (let level = 0; level < 20; level++)
    for (const name of ["a", "b"]) symlinkSync(`../.${level + 1}`, at(`~/rules/.${level}/${name}`));
  symlinkSync(".0", at("~/rules/all"));
  expect(refusal("limit_exceeded", () => loadProfile(repo))).toContain("rules has more than 10000 files");
});

test("rules and a skill have a limit in bytes", () => {
  const { repo, at, write } = checkout({ "~/skills/a/SKILL.md": skill("a"), "~/skills/a/model.bin": "" });
  truncateSync(at("~/skills/a/model.bin"), 257 << 20);
  expect(refusal("limit_exceeded", () => loadProfile(repo))).toMatch(/the skill .* is too large.*256 MiB/);
  truncateSync(at("~/skills/a/model.bin"), 255 << 20);
  write("~/rules/0.md", "x".repeat(1 << 20));
  for (let copy = 1; copy <= 32; copy++) symlinkSync("0.md", at(`~/rules/${copy}.md`));
  expect(refusal("limit_exceeded", () => loadProfile(repo))).toMatch(/rules is too large.*32 MiB/);
});

test("import writes nothing that a launch would refuse, and follows no circle of inclusions", async () => {
  const { world, repo } = checkout();
  const put = (path: string, text: string) => world.write(join(world.userHome, path), text);
  const server = { command: "x", args: ["y".repeat(600_000)] };
  put(".claude.json", JSON.stringify({ mcpServers: { one: server, two: server } }));
  put(".claude/CLAUDE.md", "@a.md\n@a.md\n");
  put(".claude/a.md", "a".repeat(600_000));
  put(".claude/skills/big/SKILL.md", skill("big"));
  put(".claude/skills/big/model.bin", "");
  truncateSync(join(world.userHome, ".claude/skills/big/model.bin"), 257 << 20);
  put(".codex/AGENTS.md", "@AGENTS.md\n".repeat(100));

  const { outcomes, unread } = await importSetup({ adapter: loadAdapter("claude"), dryRun: false });
  const tooLarge = expect.stringContaining("too large");
  expect(outcomes).toMatchObject([
    { kind: "rules", status: "skipped", note: tooLarge },
    { kind: "skills", status: "skipped", note: tooLarge },
    { name: "one", status: "added" },
    { name: "two", status: "skipped", note: tooLarge },
  ]);
  expect(unread).toEqual([]);
  await importSetup({ adapter: loadAdapter("codex"), dryRun: false });
  const { rules, mcp, skills } = loadProfile(repo);
  expect([rules, mcp, skills].map(own)).toEqual([["codex"], ["one"], []]);
  expect(rules[0].text).toBe("@AGENTS.md\n".repeat(100));
});
