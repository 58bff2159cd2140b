import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { expect, test } from "vitest";
import { parse as parseYaml } from "yaml";
import { applyManifest } from "../../../src/harness/guest/home.ts";
import type { Manifest } from "../../../src/harness/guest/manifest.ts";
import { bridgedRules } from "../../../src/harness/guest/project-rules.ts";
import { newWorld } from "../../support/world.ts";

function newHome() {
  const world = newWorld();
  const home = join(world.dir, "agent");
  mkdirSync(home);
  const warnings: string[] = [];
  const around = {
    home,
    work: world.repo,
    env: { KEY: "abcdef" },
    warn: (text: string) => warnings.push(text),
  };
  const start = (manifest: Partial<Manifest>) =>
    applyManifest({ links: {}, patches: [], ...manifest }, around);
  return { world, home, warnings, start };
}

test.each([
  ["json", JSON.parse, '{"theme":"dark","servers":{"own":{"url":"u"}},"list":["own"]}'],
  ["toml", parseToml, 'theme = "dark"\nlist = ["own"]\n[servers.own]\nurl = "u"'],
  ["yml", parseYaml, "theme: dark\nlist: [own]\nservers:\n  own: {url: u}"],
])("a %s file keeps what the harness saved, as the profile changes", async (extension, parse, saved) => {
  const { world, home, start } = newHome();
  const path = join(home, "config", `settings.${extension}`);
  world.write(path, saved);
  const read = () => parse(readFileSync(path, "utf8"));
  await start({
    patches: [
      { path, value: { model: "yours", line: "${KEY}", list: ["yours"] } },
      { path, value: { model: "ours", servers: { old: { key: "${KEY: -3}${NONE:-!}" } } }, expand: true },
    ],
  });
  expect(read()).toEqual({
    ...{ theme: "dark", model: "ours", line: "${KEY}", list: ["yours", "own"] },
    servers: { own: { url: "u" }, old: { key: "def!" } },
  });
  await start({});
  expect(read()).toEqual(parse(saved));
});

test("a server leaves whole, however the harness has rewritten or added to it", async () => {
  const { world, home, start } = newHome();
  const path = join(home, "config.toml");
  const withServers = (servers: object) =>
    start({ patches: [{ path, value: { servers }, entries: "servers" }] });
  await withServers({ plain: { env: {}, command: "a" }, approved: { command: "b" } });
  const added = '[servers.approved.tools]\nfind = "allow"\n[servers.own]\ncommand = "c"\n';
  world.write(path, `${readFileSync(path, "utf8")}\n${added}`);
  await withServers({});
  expect(parseToml(readFileSync(path, "utf8"))).toEqual({ servers: { own: { command: "c" } } });
});

test("whatever is in the way is kept aside, and a FIFO does not hang the start", async () => {
  const { world, home, warnings, start } = newHome();
  world.write(join(home, "broken.json"), "{ half");
  world.write(join(home, "skills", "made-here.md"), "mine");
  execFileSync("mkfifo", [join(home, "pipe.json")]);
  const patches = ["broken.json", "pipe.json"].map((name) => ({ path: join(home, name), value: { a: 1 } }));
  await start({ links: { [join(home, "skills")]: world.repo }, patches });
  expect(warnings).toHaveLength(3);
  expect(readdirSync(home).filter((name) => name.endsWith(".bak"))).toHaveLength(3);
  expect(readlinkSync(join(home, "skills"))).toBe(world.repo);
  expect(JSON.parse(readFileSync(join(home, "pipe.json"), "utf8"))).toEqual({ a: 1 });
});

test("the bridged rules follow the project's file from one start to the next", async () => {
  const { world, home, warnings, start } = newHome();
  const [path, staged] = [join(home, "AGENTS.md"), join(world.dir, "staged.md")];
  world.write(staged, "Mine.\n");
  const manifest = { links: { [path]: staged }, rules: { path, project: ["AGENTS.md"], imports: false } };
  for (const rule of ["First.", "Second."]) {
    world.write("CLAUDE.md", rule);
    await start(manifest);
    expect(readFileSync(path, "utf8")).toBe(`Mine.\n\n<!-- omh: the project's CLAUDE.md -->\n${rule}\n`);
  }
  rmSync(join(world.repo, "CLAUDE.md"));
  await start(manifest);
  expect([readFileSync(path, "utf8"), warnings]).toEqual(["Mine.\n", []]);
});

const CLAUDE = { project: ["CLAUDE.md", "AGENTS.md"], imports: true };
const CODEX = { project: ["AGENTS.md"], imports: false };
const GEMINI = { project: ["GEMINI.md"], imports: true };
const SHARED = "# Rules\n\nBe brief.\n\n```\nmake\n\ntest\n```\n";

test.each([
  ["only CLAUDE.md", { "CLAUDE.md": SHARED }, ["", SHARED, SHARED]],
  ["only AGENTS.md", { "AGENTS.md": SHARED }, ["", "", SHARED]],
  [
    "copies",
    { "AGENTS.md": SHARED, "CLAUDE.md": `\ufeff${SHARED.replaceAll("\n", "\r\n")}` },
    ["", "", SHARED],
  ],
  ["a link", { "AGENTS.md": SHARED, "CLAUDE.md": "->" }, ["", "", SHARED]],
  ["an import", { "AGENTS.md": "A.\n", "CLAUDE.md": "@AGENTS.md\n\nC.\n" }, ["", "C.\n", "A.\nC.\n"]],
  [
    "an overlap",
    { "AGENTS.md": "S.\n\nA.\n", "CLAUDE.md": "S.\n\nC.\n" },
    ["A.\n", "C.\n", "S.\n\nA.\nC.\n"],
  ],
  [
    "a shared line",
    { "AGENTS.md": "- s\n- a\n", "CLAUDE.md": "- s\n- a\n- c\n" },
    ["", "- c\n", "- s\n- a\n- c\n"],
  ],
])("a project with %s is bridged once", (_case, files, expected) => {
  const world = newWorld();
  for (const [name, text] of Object.entries(files)) {
    if (text === "->") symlinkSync("AGENTS.md", join(world.repo, name));
    else world.write(name, text);
  }
  const bridged = [CLAUDE, CODEX, GEMINI].map((harness) => bridgedRules(world.repo, harness));
  expect(bridged.map((text) => text.replace(/\n<!--.*\n/g, ""))).toEqual(expected);
});
