import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { ErrorCode } from "../../src/core/error-codes.ts";
import { loadProfile, loadSettings } from "../../src/profile/profile.ts";
import { durationMs, parseBytes } from "../../src/profile/quantities.ts";
import { refusal } from "../support/refusals.ts";
import { checkout } from "./fixture.ts";

test("a new user gets safe defaults, and reading them writes nothing", () => {
  const { repo, world } = checkout();
  expect(loadProfile(repo).settings).toMatchObject({
    network: "listed",
    history: "trunk",
    carry_in: [],
    idle_timeout: "2h",
  });
  expect(existsSync(world.home)).toBe(false);
  expect(world.git(["status", "--porcelain", "--ignored"])).toBe("");
});

test("later layers win: lists whole, tables key by key", () => {
  const { repo } = checkout({
    "~/settings.toml": `idle_timeout = "1d"\nnotify = "off"\nchecks = ["a", "b"]\n[env]\nA = 1\nB = true
[harness.claude]\nmodel = "opus"\nstatusLine = { type = "command", command = "x" }`,
    ".omh/settings.toml": 'idle_timeout = "30m"\nchecks = "c"\n[env]\nB = "team"',
    ".omh/settings.local.toml": 'idle_timeout = "90s"\n[harness.claude.statusLine]\ncommand = "y"',
  });
  expect(loadSettings(repo)).toMatchObject({
    idle_timeout: "90s",
    notify: "off",
    checks: ["c"],
    env: { A: "1", B: "team" },
    harness: { claude: { model: "opus", statusLine: { type: "command", command: "y" } } },
  });
});

test("CRLF and a BOM change nothing", () => {
  const text = '# note\nsetup = """\nnpm ci\nnpm run build"""\n[env]\nNAME = "Zoë"\n';
  const { repo, write } = checkout({ ".omh/settings.toml": text });
  const clean = loadSettings(repo);
  write(".omh/settings.toml", `\ufeff${text.replaceAll("\n", "\r\n")}`);
  expect(loadSettings(repo)).toEqual(clean);
  expect(clean.setup).toEqual(["npm ci\nnpm run build"]);
});

test("a fault is named with its file, its line or key, and the fix", () => {
  const { repo, write, at } = checkout();
  const faults: [string | Buffer, RegExp, ErrorCode?][] = [
    ['notify = "off"\naccount = work', /:2:\d+: not valid TOML.*Fix line 2/s],
    ['cary_in = [".env"]', /unknown key cary_in.*Did you mean carry_in/s],
    ['network = "wide"', /network must be listed, open or none, not "wide"/],
    ['carry_in = ".env"', /carry_in must be a list/],
    ["ports = [3000, 70000]", /ports must be a list of port numbers, not 70000/],
    ['idle_timeout = "1h oops"', /idle_timeout must be a time/],
    ['sandbox_memory = "0g"', /sandbox_memory must be a size/],
    ['allow_hosts = ["https://example.com"]', /allow_hosts must be a list of hosts/],
    ['packages = ["--allow-unauthenticated"]', /packages must be a list of Debian package names/],
    ["[omh]\ngraph-read = false", /unknown key omh.graph-read.*codegraph, memory, git-notice/s],
    ['[use]\naccount = "work"', /account belongs above the first \[table\] heading/],
    ['use = ["a"]', /use must be a table/],
    ['[env]\nPATH = "/x"', /env.PATH must be .*which omh sets/],
    ['[mcp.docs]\ncommand = "x"', /unknown key mcp.docs.command/],
    ["[harness.claude.__proto__]\nx = 1", /reserved name|not valid TOML/],
    [Buffer.from('notify = "off"', "utf16le"), /is not UTF-8 text/],
    [`# ${"x".repeat(1 << 20)}`, /the limit is 1048576/, "limit_exceeded"],
  ];
  for (const [content, expected, code = "invalid_settings"] of faults) {
    write("~/settings.toml", content);
    const said = refusal(code, () => loadSettings(repo));
    expect(said).toContain(at("~/settings.toml"));
    expect(said).toMatch(expected);
  }
});

test("an error never quotes a token from the file", () => {
  const { repo, write } = checkout();
  for (const content of ['[env]\nTOKEN = "s3cr3t', '[mcp.x.env]\nTOKEN = ["s3cr3t"]']) {
    write(".omh/settings.local.toml", content);
    expect(refusal("invalid_settings", () => loadSettings(repo))).not.toContain("s3cr3t");
  }
});

test.each([
  [
    "a broken symlink",
    (path: string) => symlinkSync("gone.toml", path),
    /symlink to gone.toml, which is not there/,
  ],
  ["a loop of symlinks", (path: string) => symlinkSync(path, path), /cannot read/],
  ["a folder", (path: string) => mkdirSync(path), /is not a file/],
])("%s is not taken for an empty layer", (_, make, expected) => {
  const { repo, at } = checkout({ "~/rules/a.md": "" });
  make(at("~/settings.toml"));
  expect(refusal("file_error", () => loadSettings(repo))).toMatch(expected);
});

test("ca_cert becomes absolute", () => {
  const { repo, write, world } = checkout({ "~/settings.toml": 'ca_cert = "~/ca.pem"' });
  expect(loadSettings(repo).ca_cert).toBe(join(world.userHome, "ca.pem"));
  write(".omh/settings.local.toml", 'ca_cert = "certs/ca.pem"');
  expect(loadSettings(repo).ca_cert).toBe(join(world.repo, "certs/ca.pem"));
});

test("times and sizes", () => {
  const times = ["90s", "1h30m", "1d", "off"].map(durationMs);
  expect(times).toEqual([90_000, 5_400_000, 86_400_000, undefined]);
  expect(["512m", "1.5G", "4GiB"].map(parseBytes)).toEqual([512 * 2 ** 20, 1.5 * 2 ** 30, 2 ** 32]);
});

test("a repository cannot turn on merging or move jobs by itself, and each key of a table has its own type", () => {
  const { repo, write } = checkout({
    "~/settings.toml": '[daemon]\nworkers = 3\n[jobs.kubernetes.node_selector]\n"acme.io/pool" = "agents"',
    ".omh/settings.toml": '[merge_gate]\nauto_merge = true\n[jobs]\nrunner = "kubernetes"',
  });
  expect(loadSettings(repo)).toMatchObject({
    daemon: { workers: 3, poll: "2s" },
    merge_gate: { auto_merge: false },
    jobs: { runner: "docker", kubernetes: { node_selector: { "acme.io/pool": "agents" } } },
  });
  write("~/settings.toml", '[orchestrate]\nblocked_ttl = "-5m"');
  expect(refusal("invalid_settings", () => loadSettings(repo))).toContain(
    "orchestrate.blocked_ttl must be a time",
  );
  write("~/settings.toml", "[daemon]\nworker = 2");
  expect(refusal("invalid_settings", () => loadSettings(repo))).toMatch(
    /unknown key daemon.worker\n.*daemon.workers/s,
  );
});

test("a variable's number stays as it was written", () => {
  const text = "[env]\nPYTHON = 3.10 # not GO = 1.20\nGO = 1.2\n[mcp.docs]\nenv = { API = 2.0 }\n";
  const { env, mcp } = loadSettings(checkout({ "~/settings.toml": text }).repo);
  expect([env, mcp]).toEqual([{ PYTHON: "3.10", GO: "1.2" }, { docs: { env: { API: "2.0" } } }]);
});

test("a local layer may be your link out of the checkout, but not the repository's", () => {
  const { world, repo, at } = checkout({ "../other/.omh/settings.local.toml": 'env.TOKEN = "private"\n' });
  mkdirSync(at(".omh"));
  symlinkSync("../../other/.omh/settings.local.toml", at(".omh/settings.local.toml"));
  expect(loadSettings(repo).env).toEqual({ TOKEN: "private" });
  world.git(["add", "-f", ".omh"]);
  expect(refusal("invalid_settings", () => loadSettings(repo))).toContain(
    "is a symlink that leaves the checkout",
  );
});
