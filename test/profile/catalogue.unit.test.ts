import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { scalarOf, splitFrontMatter } from "../../src/core/front-matter.ts";
import { editable, templateText } from "../../src/profile/authoring.ts";
import { loadBaseSet } from "../../src/profile/base-set.ts";
import { loadCatalogue } from "../../src/profile/catalogue.ts";
import { loadProfile } from "../../src/profile/profile.ts";
import { unuseEntries, useAll, useEntries } from "../../src/profile/use.ts";
import { failure, refusal } from "../support/refusals.ts";
import { checkout, own, servers, skill } from "./fixture.ts";

const hook = (run: string) => JSON.stringify({ on: "turn-end", run });
const RULES = { "~/rules/a.md": "A", "~/rules/b.md": "B", "~/rules/c.md": "C" };

test("[use] selects and orders, and what it leaves out or does not find is named", () => {
  const { repo } = checkout({
    ...RULES,
    "~/rules/.#a.md": "an editor's lock",
    "~/skills/review/SKILL.md": skill("review"),
    "~/skills/notes/README.md": "",
    "~/commands/go.md": "\ufeffGo\r\n",
    ".omh/settings.toml": '[use]\nrules = ["c", "gone", "a"]\nskills = []',
  });
  const profile = loadProfile(repo);
  expect(own(profile.rules)).toEqual(["c", "a"]);
  expect(profile.skills).toEqual([]);
  expect(profile.commands).toMatchObject([{ name: "go", text: "Go\n" }]);
  expect(profile.notices.join("\n")).toMatch(
    /notes has no SKILL.md.*2 catalogue entries are not selected here: rules\/b, skills\/review.*omh use rules b.*rules\/gone/s,
  );
});

test("a repository's hook beats yours by name, and omh's guards wait to be named", async () => {
  const { repo } = checkout({ "~/hooks/fmt.json": hook("yours"), ".omh/hooks/fmt.json": hook("theirs") });
  expect(loadProfile(repo).hooks[0]).toMatchObject({ origin: "repo", action: { text: "theirs" } });
  expect(own(loadProfile(repo).hooks)).toEqual(["fmt"]);
  await useEntries(repo, "hooks", ["tdd-guard"], false);
  expect(own(loadProfile(repo).hooks)).toEqual(["fmt", "tdd-guard"]);
  await unuseEntries(repo, "hooks", ["tdd-guard"], false);
  expect(loadProfile(repo).settings.use.hooks).toEqual(["*"]);
});

test("use and unuse change one name, and refuse a typo or a name that is not in use", async () => {
  const { repo, write } = checkout(RULES);
  expect((await useEntries(repo, "rules", ["a"], false)).changed).toBe(false);
  await unuseEntries(repo, "rules", ["b"], false);
  expect(own(loadProfile(repo).rules)).toEqual(["a", "c"]);
  await expect(unuseEntries(repo, "rules", ["b"], false)).rejects.toThrow(
    failure("not_found", "does not use rules/b"),
  );
  expect(refusal("not_found", () => useEntries(repo, "rules", ["d"], false))).toMatch(
    /no rule called d.*omh config edit rules d/s,
  );
  await useAll(repo, false);
  write("~/rules/later.md", "");
  expect(own(loadProfile(repo).rules)).toEqual(["a", "c", "b", "later"]);
});

test("a catalogue kept as symlinks works, and a broken one is an error", () => {
  const { repo, at } = checkout({
    "~/dotfiles/rules/style.md": "Be brief.",
    "~/dotfiles/review/SKILL.md": skill("review"),
    "~/dotfiles/plan.md": skill("plan"),
    "~/dotfiles/mcp.json": servers({ docs: { command: "x" } }),
  });
  mkdirSync(at("~/skills/plan"), { recursive: true });
  symlinkSync("dotfiles/rules", at("~/rules"));
  symlinkSync("dotfiles/mcp.json", at("~/mcp.json"));
  symlinkSync("../dotfiles/review", at("~/skills/review"));
  symlinkSync("../../dotfiles/plan.md", at("~/skills/plan/SKILL.md"));
  symlinkSync(".", at("~/dotfiles/review/itself"));
  const profile = loadProfile(repo);
  expect(profile.rules[0]).toMatchObject({ name: "style", text: "Be brief." });
  expect(profile.skills.map(({ path }) => path)).toEqual([at("~/skills/plan"), at("~/dotfiles/review")]);
  expect(own(profile.mcp)).toEqual(["docs"]);
  symlinkSync("dotfiles/commands", at("~/commands"));
  expect(refusal("file_error", () => loadProfile(repo))).toContain(
    "commands is a symlink to dotfiles/commands, which is not there",
  );
});

test("entries in subfolders are named for their paths", () => {
  const { repo, write, at } = checkout({ "~/commands/web/review.md": "", "~/commands/go.md": "" });
  symlinkSync("..", at("~/commands/web/up"));
  expect(own(loadProfile(repo).commands)).toEqual(["go", "web-review"]);
  expect(editable("commands", "web-review").path).toBe(at("~/commands/web/review.md"));
  write("~/commands/web-review.md", "");
  expect(refusal("invalid_settings", () => loadProfile(repo))).toContain("are both called web-review");
});

test("a skill's fingerprint follows every file in it", () => {
  const { repo, write } = checkout({ "~/skills/a/SKILL.md": skill("a"), "~/skills/a/scripts/run.sh": "one" });
  const fingerprint = () => loadProfile(repo).skills[0].fingerprint;
  const before = fingerprint();
  expect(fingerprint()).toBe(before);
  write("~/skills/a/scripts/run.sh", "three");
  expect(fingerprint()).not.toBe(before);
});

test("[mcp.<name>.env] overrides one variable of a server that must exist", () => {
  const { repo, write } = checkout({
    "~/mcp.json": servers({ docs: { command: "x", env: { A: "1", B: "2" } } }),
    ".omh/settings.local.toml": '[mcp.docs.env]\nB = "$TOKEN"',
  });
  expect(loadProfile(repo).mcp[0]).toMatchObject({ env: { A: "1", B: `\${TOKEN}` } });
  write(".omh/settings.local.toml", '[mcp.gone.env]\nB = "3"');
  expect(refusal("invalid_settings", () => loadProfile(repo))).toMatch(
    /settings.local.toml.*no MCP server called gone.*omh repo unset mcp.gone.env.B/s,
  );
});

test("a broken mcp.json is named with its line or server", () => {
  const { repo, write, at } = checkout();
  const faults: [string, RegExp][] = [
    ["", /:1:1: not valid JSON/],
    ['{\n"mcpServers": {\n"a": {"command" "x"}}}', /:3:\d+: not valid JSON: colon expected/],
    ["null", /`mcpServers` must be an object/],
    ['{"servers": {}}', /unknown field `servers`/],
    [servers({ a: {} }), /server a: it needs a `command` or a `url`/],
    [servers({ a: { command: "x", arg: [] } }), /unknown field `arg`.*Did you mean args/s],
    [servers({ a: { command: "x", args: [1] } }), /`args` must be a list of text/],
    [servers({ a: { command: "x", env: { PORT: 1 } } }), /`env` must be an object of text/],
    [servers({ a: { url: "example.com" } }), /`url` must start with/],
    [servers({ "a b": { command: "x" } }), /server a b: that name/],
  ];
  for (const [content, expected] of faults) {
    write("~/mcp.json", content);
    const said = refusal("invalid_settings", () => loadProfile(repo));
    expect(said).toContain(at("~/mcp.json"));
    expect(said).toMatch(expected);
  }
  write(".omh/mcp.json", "{}");
  expect(refusal("invalid_settings", () => loadProfile(repo))).toContain("it cannot declare one");
});

test("a feature's parts come and go together, and cannot be selected or shadowed", () => {
  const { repo, write } = checkout();
  const partsOf = () => {
    const { rules, mcp, hooks } = loadProfile(repo);
    return [...rules, ...mcp, ...hooks]
      .filter(({ origin }) => origin === "feature:git-notice")
      .map(({ name }) => name);
  };
  expect(partsOf()).toEqual(expect.arrayContaining(["git-rules", "git-turn"]));
  expect(refusal("invalid_settings", () => useEntries(repo, "hooks", ["git-turn"], false))).toMatch(
    /hooks\/git-turn is omh's.*omh repo disable git-notice/s,
  );
  write(".omh/settings.toml", "[omh]\ngit-notice = false");
  expect(partsOf()).toEqual([]);
  write("~/hooks/git-turn.json", hook("x"));
  expect(refusal("invalid_settings", () => loadProfile(repo))).toContain("`git-turn` is a name omh ships");
});

test("carry and network follow their settings", () => {
  const { repo, write } = checkout();
  expect(loadProfile(repo).features).not.toContain("carry");
  write("~/settings.toml", 'carry_in = [".env"]\nnetwork = "open"');
  expect(loadProfile(repo).features).toContain("carry");
  expect(loadProfile(repo).features).not.toContain("network");
});

test("the manifest gives a reason for exactly what omh ships", () => {
  checkout();
  const { features, hooks } = loadCatalogue(undefined);
  const parts = [{ name: undefined, rules: [], mcp: [], hooks }, ...features].flatMap(
    ({ name: feature, ...kinds }) =>
      Object.entries(kinds).flatMap(([kind, entries]) =>
        entries.map(({ name }) => `${feature} ${kind}/${name}`),
      ),
  );
  const explained = loadBaseSet().entry.map(({ feature, kind, name }) => `${feature} ${kind}/${name}`);
  expect(explained.sort()).toEqual(parts.sort());
});

test.for(["skills", "commands", "subagents"])("a new entry of %s has a description", (capability) => {
  expect(scalarOf(splitFrontMatter(templateText(`${capability}.md`, "x")), "description")).toMatch(/^Say/);
});
