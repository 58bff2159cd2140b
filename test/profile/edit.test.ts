import { chmodSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import fc from "fast-check";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { keyOf, valueAt } from "../../src/profile/assignments.ts";
import { loadSettings } from "../../src/profile/profile.ts";
import { setSetting, unsetSetting } from "../../src/profile/set.ts";
import { withValue } from "../../src/profile/toml-edit.ts";
import { checkout, servers } from "./fixture.ts";

const STYLES = [
  "",
  "# only a comment",
  "# top\n# about account\naccount = 'a#b' # why\ncarry_in = [\n  '.env', # secrets\n  # next\n  'b',\n]\n\n# variables\n[env]\n# about A\nA = '1' # one\n",
  "env.A = '1' # dotted\nmcp.x = { env = { A = '2' } } # inline\n",
  'env = { A = \'1\' } # inline\n[mcp.x.env] # heading\nA = """\n# not a comment"""\n[harness.claude]\nmodel = \'x\' # last',
];
const PATHS = [
  "account",
  "carry_in",
  "env.A",
  "env.B",
  "mcp.x.env.A",
  "mcp.y.env.A",
  "harness.claude.model",
  "harness.codex.a.b",
].map((key) => key.split("."));

test("any run of edits keeps every comment and every other value", () => {
  const text = fc.oneof(
    fc.string({ unit: "binary", maxLength: 8 }),
    fc.constantFrom("'''", '"""', "# x", "\\", "a\nb", "'"),
  );
  const value = fc.oneof(
    text,
    fc.array(text, { maxLength: 3 }),
    fc.boolean(),
    fc.nat(),
    fc.constant(undefined),
  );
  const edits = fc.array(fc.record({ path: fc.constantFrom(...PATHS), value }), { maxLength: 5 });
  const property = fc.property(fc.constantFrom(...STYLES), edits, (start, changes) => {
    const wanted = new Map(PATHS.map((path) => [keyOf(path), valueAt(parse(start), path)]));
    let edited = start;
    for (const change of changes) {
      edited = withValue(edited, change, "settings.toml");
      wanted.set(keyOf(change.path), change.value);
    }
    for (const path of PATHS) expect(valueAt(parse(edited), path)).toEqual(wanted.get(keyOf(path)));
    for (const comment of start.match(/# (?!not)[a-zA ]+$/gm) ?? []) expect(edited).toContain(comment);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

test("an edit keeps the file's BOM, line ends and mode, and the symlink that leads to it", async () => {
  const { repo, at } = checkout({ "~/dotfiles/omh.toml": '\ufeff# mine\r\nnotify = "off" # quiet\r\n' });
  chmodSync(at("~/dotfiles/omh.toml"), 0o640);
  symlinkSync("dotfiles/omh.toml", at("~/settings.toml"));
  await setSetting({ repo, layer: "yours", dryRun: false }, "notify", ["bell"]);
  expect(lstatSync(at("~/settings.toml")).isSymbolicLink()).toBe(true);
  expect(readFileSync(at("~/dotfiles/omh.toml"), "utf8")).toBe('\ufeff# mine\r\nnotify = "bell" # quiet\r\n');
  expect(statSync(at("~/settings.toml")).mode & 0o777).toBe(0o640);
});

test("words become the value that the key takes", async () => {
  const { repo } = checkout();
  const cases: [string, string[], unknown][] = [
    ["carry_in", [".env", "my file"], [".env", "my file"]],
    ["carry_in", ['["a,b"]'], ["a,b"]],
    ["carry_in", ["[.env,", "b]"], [".env", "b"]],
    ["carry_in", ["[]"], []],
    ["allow_hosts", ["[::1]:80"], ["[::1]:80"]],
    ["ports", ["3000,4000"], [3000, 4000]],
    ["checks", ["[ -f x ] && make a,b"], ["[ -f x ] && make a,b"]],
    ["checks", ["npm test", "npm run lint"], ["npm test", "npm run lint"]],
    ["sandbox_cpus", ["1.5"], 1.5],
    ["account", ["123"], "123"],
    ["devcontainer", ["false"], false],
    ["env.VERSION", ["1.10"], "1.10"],
    ["harness.codex.model", ["5.10"], "5.10"],
    ["harness.claude.verbose", ["true"], true],
    ["provision.node/pnpm", ["false"], false],
  ];
  for (const [key, words, expected] of cases) {
    const { path } = await setSetting({ repo, layer: "local", dryRun: false }, key, words);
    expect(valueAt(loadSettings(repo), path), `${key} ${words}`).toEqual(expected);
  }
});

test("a value that would stop the next launch is refused, and nothing is written", async () => {
  const { repo, world } = checkout({
    "~/mcp.json": servers({ docs: { command: "x" }, far: { url: "https://a.test" } }),
  });
  const cases: [string, string[], string][] = [
    ["netwrok", ["open"], "unknown key netwrok"],
    ["network", ["wide"], "must be listed, open or none"],
    ["checks", ["npm", "test"], "could be one command or 2"],
    ["env", ["A=1"], "is not a whole key"],
    ["carry_in", ["../x"], "inside the checkout"],
    ["ca_cert", ["README.md"], "no PEM certificate"],
    ["mcp.dcos.env.A", ["1"], "no MCP server called dcos"],
    ["mcp.far.env.A", ["1"], "remote server"],
    ["mcp.docs.env.API_TOKEN", ["abc"], "looks like a secret"],
    ["use.skills", ["nope"], "no skill called nope"],
  ];
  for (const [key, words, expected] of cases) {
    await expect(setSetting({ repo, layer: "committed", dryRun: false }, key, words)).rejects.toThrow(
      expected,
    );
  }
  expect(world.git(["status", "--porcelain", "--ignored"])).toBe("");
});

test("unset mends a file that has an unknown key, and says when the key is in another layer", async () => {
  const { repo } = checkout({ ".omh/settings.toml": 'typo = 1\nnotify = "off"\n' });
  await unsetSetting({ repo, layer: "committed", dryRun: false }, "typo");
  expect(loadSettings(repo).notify).toBe("off");
  await expect(unsetSetting({ repo, layer: "local", dryRun: false }, "notify")).rejects.toMatchObject({
    remedy: expect.stringContaining("omh repo unset --shared notify"),
  });
});

test("edits from several processes at once all arrive, and git sees none of the local layer", async () => {
  const { repo, world, at } = checkout();
  const names = ["A", "B", "C", "D", "E", "F"];
  await Promise.all(names.map((name) => world.ok(["repo", "set", `env.${name}`, name])));
  expect(Object.keys(loadSettings(repo).env).sort()).toEqual(names);
  expect(world.git(["status", "--porcelain"])).toBe("");
  expect(statSync(at(".omh/settings.local.toml")).mode & 0o077).toBe(0);
});
