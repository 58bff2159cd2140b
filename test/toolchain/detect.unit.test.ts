import { symlinkSync } from "node:fs";
import fc from "fast-check";
import { satisfies } from "semver";
import { expect, test } from "vitest";
import { nearest, newest, within } from "../../images/toolchain/releases.mjs";
import { loadProfile } from "../../src/profile/profile.ts";
import { shippedFiles } from "../../src/profile/shipped-data.ts";
import { toolchainPart } from "../../src/sandbox/plan/toolchain.ts";
import { onlyWithItsProgram, programOf, programsOf } from "../../src/toolchain/hook-program.ts";
import { parseStack } from "../../src/toolchain/stacks.ts";
import { detectToolchain, toolchainInputs, withStackHooks } from "../../src/toolchain/toolchain.ts";
import { boundsOf, rangeOf } from "../../src/toolchain/versions.ts";
import { checkout } from "../profile/fixture.ts";
import { refusal } from "../support/refusals.ts";

function detect(files: Record<string, string>) {
  const { repo } = checkout(files);
  const profile = loadProfile(repo);
  const toolchain = detectToolchain(repo, profile.settings);
  const { layers } = toolchainPart({
    session: { repo },
    toolchain,
    profile,
    purpose: { kind: "interactive" },
  } as any);
  const tool = (key: string) => toolchain.tools.find((one) => one.key === key);
  return {
    ...toolchain,
    repo,
    tool,
    builds: layers!.length > 0,
    hooks: withStackHooks(profile, toolchain).hooks,
  };
}

const manifest = (more: object = {}) => ({
  "package.json": JSON.stringify({ scripts: { test: "vitest" }, dependencies: { a: "1" }, ...more }),
});

test("each shipped stack passes the checks that a user's must", () => {
  const names = [...shippedFiles("stacks")].map(([name, path]) => parseStack(name, path).name);
  expect(names).toEqual(["go", "node", "python", "rust"]);
});

test.each([
  [{ "package-lock.json": "{}" }, "npm ci --no-audit --no-fund", "npm test"],
  [{}, "npm install --no-package-lock --no-audit --no-fund", "npm test"],
  [{ "pnpm-lock.yaml": "lockfileVersion: '9.0'" }, "pnpm install --frozen-lockfile", "pnpm test"],
  [{ "yarn.lock": "# yarn lockfile v1" }, "yarn install --frozen-lockfile", "yarn test"],
  [{ "yarn.lock": "__metadata:\n  version: 8" }, "yarn install --immutable", "yarn test"],
  [{ "bun.lock": "{}" }, "bun install --frozen-lockfile", "bun run test"],
  [{ "yarn.lock": "", "package-lock.json": "{}" }, undefined, undefined],
  [
    { ...manifest({ packageManager: "yarn@1.22.22" }), "yarn.lock": "", "package-lock.json": "{}" },
    "yarn install --frozen-lockfile",
    "yarn test",
  ],
  [
    { "package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}' },
    undefined,
    undefined,
  ],
  [{ "package.json": "{}", Makefile: "test: lint\n\tmocha\n" }, undefined, "make test"],
])("a Node project with %j sets up with %s and checks with %s", (files, setup, checks) => {
  const found = detect({ ...manifest(), ...files });
  expect([found.setup, found.checks]).toEqual([[setup ?? []].flat(), [checks ?? []].flat()]);
});

test("several stacks add up, and a setting replaces what is derived", () => {
  const files = { "go.mod": "module m\nrequire a v1\n", "Cargo.toml": "[workspace]", "uv.lock": "" };
  expect(detect({ ...files, "pyproject.toml": "[tool.pytest]" })).toMatchObject({
    stacks: ["go", "python", "rust"],
    setup: ["go mod download", "uv sync --frozen"],
    checks: ["go test ./...", "python -m pytest", "cargo test --workspace"],
  });
  const settings = { ".omh/settings.toml": 'setup = "make deps"\nchecks = []' };
  expect(detect({ ...files, ...settings })).toMatchObject({ setup: ["make deps"], checks: [] });
  expect(detect({})).toMatchObject({ stacks: [], setup: [], checks: [], builds: false });
});

test.each([
  ["node/node", { ".nvmrc": "\ufeff# ours\r\nv22.13.0 # why\r\n" }, "22.13.0", "22.13.1"],
  ["node/node", { ".nvmrc": "lts/Jod", ...manifest({ engines: { node: "18" } }) }, "22.1.0", "18.0.0"],
  ["node/node", { ".tool-versions": "ruby 3.3.0\nnodejs 24.1.0\n" }, "24.1.0", "24.2.0"],
  ["node/node", manifest({ engines: { node: "^18.12 || >= 22" } }), "24.0.0", "20.19.2"],
  ["node/pnpm", manifest({ packageManager: "pnpm@9.15.0+sha512.abc" }), "9.15.0", "9.15.1"],
  ["node/pnpm", { "pnpm-lock.yaml": "lockfileVersion: '6.0'\n" }, "8.15.0", "9.0.0"],
  ["python/python", { "setup.py": "", ".python-version": "3.11\n3.10\n" }, "3.11.9", "3.12.0"],
  [
    "python/python",
    { "pyproject.toml": '[project]\nrequires-python = ">=3.9, !=3.9.1,<3.12"' },
    "3.11.0",
    "3.12.0",
  ],
  ["python/python", { "pyproject.toml": '[project]\nrequires-python = "~=3.10"' }, "3.13.0", "3.9.0"],
  ["python/python", { "pyproject.toml": '[project]\nrequires-python = "==3.10.*"' }, "3.10.4", "3.11.0"],
  ["go/go", { "go.mod": "module m\r\n\r\ngo 1.22.3\r\n" }, "1.22.12", "1.22.2"],
  ["go/go", { "go.mod": "module m\ngo 1.21\ntoolchain go1.23.4\n" }, "1.23.4", "1.21.0"],
  [
    "rust/rust",
    { "Cargo.toml": "", "rust-toolchain.toml": '[toolchain]\nchannel = "1.80"' },
    "1.80.1",
    "1.81.0",
  ],
  ["rust/rust", { "Cargo.toml": "", "rust-toolchain": "1.75.0\n" }, "1.75.0", "1.76.0"],
])("%s, declared by %j, may be %s and not %s", (key, files, fits, misfits) => {
  const fitsBounds = within(boundsOf(detect({ ...manifest(), ...files }).tool(key)!.range!));
  expect([fitsBounds(fits), fitsBounds(misfits)]).toEqual([true, false]);
});

test("a Node that the base image has needs no build", () => {
  const builds = (node: string) => detect(manifest({ engines: { node } })).builds;
  expect([">=18", "20.x", "^20.10 || ^22"].map(builds)).toEqual([false, false, false]);
  expect([">=22", "20.11.1", "18", "$(reboot)"].map(builds)).toEqual([true, true, true, true]);
  expect(detect(manifest()).builds).toBe(false);
});

test("the image's choice of release agrees with npm's reading of a range", () => {
  const part = fc.integer({ min: 0, max: 11 });
  const version = fc.tuple(part, part, part).map((parts) => parts.join("."));
  const partial = fc.array(part, { minLength: 1, maxLength: 3 }).map((parts) => parts.join("."));
  const comparison = fc
    .tuple(fc.constantFrom("", "^", "~", ">=", ">", "<", "<="), partial)
    .map((two) => two.join(""));
  const all = fc.array(comparison, { minLength: 1, maxLength: 2 }).map((each) => each.join(" "));
  const range = fc.array(all, { minLength: 1, maxLength: 3 }).map((any) => any.join(" || "));
  const agrees = (one: string, text: string) =>
    within(boundsOf(rangeOf(text)!))(one) === satisfies(one, text);
  fc.assert(fc.property(version, range, agrees), { seed: 6, numRuns: 2000 });
});

test("a release is the newest that fits, in a preferred line, or else the nearest", () => {
  const releases = ["3.9.2", "3.12.1", "3.12.10", "3.14.0", "3.15.0rc2", "2.7.15"];
  const prefer = [boundsOf("3.13"), boundsOf("3.12")];
  expect(newest(releases, prefer, within(boundsOf(">=3.9")))).toBe("3.12.10");
  expect(newest(releases, prefer, within(boundsOf(">=3.13")))).toBe("3.14.0");
  expect(newest(releases, prefer, within(boundsOf("3.9.7")))).toBeUndefined();
  const near = (range: string) => nearest(releases, prefer, boundsOf(range));
  expect(["3.9.7", "2.6", "4"].map(near)).toEqual(["3.9.2", "2.7.15", "3.12.10"]);
});

test("a file that cannot be read is named, and stops nothing", () => {
  const { stacks, setup, notices } = detect({ "package.json": '{"dependencies": ' });
  expect([stacks, setup]).toEqual([["node"], []]);
  expect(notices).toEqual([expect.stringMatching(/^package.json:1:\d+: not valid JSON/)]);

  const { repo, at } = checkout({ "package.json": "{}", "~/private": "22" });
  symlinkSync(at("~/private"), at(".nvmrc"));
  const found = detectToolchain(repo, loadProfile(repo).settings);
  expect(found.tools[0].version).toBeUndefined();
  expect(found.notices[0]).toContain("leaves the checkout");
});

test("[provision] leaves a tool out, or brings in one whose marker is in a subfolder", () => {
  const provision = '[provision]\n"go/go" = false\n"rust/rust" = true';
  const { stacks, tools } = detect({ "go.mod": "", "~/settings.toml": provision });
  expect([stacks, tools.map(({ key }) => key)]).toEqual([["go", "rust"], ["rust/rust"]]);
});

const RUBY =
  'name = "ruby"\nmarker = "Gemfile"\n[[provide]]\nname = "ruby"\nbecause = "b"\npackages = ["ruby"]\n';

test("a repository's stack needs accepting, and cannot replace a shipped one", () => {
  const { stacks, repo } = detect({ Gemfile: "", ".omh/stacks/ruby.toml": RUBY });
  expect(stacks).toEqual(["ruby"]);
  expect(toolchainInputs(repo)).toEqual([{ name: ".omh/stacks/ruby.toml", content: RUBY }]);
  expect(toolchainInputs(detect({ ...manifest(), ".nvmrc": "22" }).repo)).toEqual([]);
  expect(refusal("invalid_settings", () => detect({ ".omh/stacks/node.toml": RUBY }))).toContain(
    "not replace node",
  );
  expect(
    refusal("invalid_settings", () => detect({ "~/stacks/ruby.toml": `${RUBY}instal = "x"` })),
  ).toContain("`provide.0.instal`");
  expect(
    refusal("invalid_settings", () => detect({ "~/stacks/ruby.toml": `${RUBY}if = ["rails"]` })),
  ).toContain("not in [signs]");
});

test("hooks follow the stacks, and a format hook needs the project's formatter", () => {
  const names = (files: Record<string, string>) =>
    detect(files).hooks.flatMap(({ name, origin }) =>
      origin.startsWith("feature:") ? [] : `${origin} ${name}`,
    );
  const hook = (stack: string) => JSON.stringify({ on: "turn-end", stack, run: "true" });
  const hooks = { "~/hooks/vet.json": hook("go"), "~/hooks/lint.json": hook("node") };
  const formatted = manifest({ devDependencies: { prettier: "3" } });
  expect(names({ ...manifest(), ...hooks })).toEqual(["yours lint"]);
  expect(names(formatted)).toEqual(["shipped node-format"]);
  expect(names({ ...formatted, ".omh/hooks/node-format.json": hook("node") })).toEqual(["repo node-format"]);
  expect(names({ ...formatted, ".omh/settings.toml": "[use]\nhooks = []" })).toEqual([]);
});

test.each([
  ["make fmt", "make"],
  ["CI=1 cargo-nextest run", "cargo-nextest"],
  ["./scripts/fmt", undefined],
  ["bin/fmt", undefined],
  ["fmt () { :; }; fmt", undefined],
  ['A="b c" make', undefined],
  ["gmake || make", undefined],
])("the hook %s needs the program %s", (text, program) => {
  expect(programOf({ origin: "yours", action: { kind: "run", text } } as any)).toBe(program);
});

test("a hook for a stack that does not exist is named, and one for another project's is not", () => {
  const hook = (stack: string) => JSON.stringify({ on: "turn-end", stack, run: "true" });
  const { repo } = checkout({
    ...manifest(),
    ".omh/hooks/typo.json": hook("nodejs"),
    ".omh/hooks/vet.json": hook("go"),
  });
  const profile = loadProfile(repo);
  const { notices } = withStackHooks(profile, detectToolchain(repo, profile.settings));
  expect(notices).toEqual([expect.stringContaining("typo (no stack is called nodejs")]);
});

test("a hook needs the program of its `when` too", () => {
  const needs = (kind: string, text: string) =>
    programsOf(onlyWithItsProgram({ origin: "yours", when: "policy check", action: { kind, text } } as any));
  expect(needs("inject", "Hello.")).toEqual(["policy"]);
  expect(needs("run", "make fmt")).toEqual(["make", "policy"]);
});
