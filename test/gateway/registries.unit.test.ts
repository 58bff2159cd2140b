import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { cargo } from "../../src/gateway/registries/cargo.ts";
import { go } from "../../src/gateway/registries/go.ts";
import { npm } from "../../src/gateway/registries/npm.ts";
import { python } from "../../src/gateway/registries/python.ts";
import { basic, type PackageManager } from "../../src/gateway/registries/source.ts";

const dir = mkdtempSync(join(tmpdir(), "omh-registries-"));
const [root, home] = [join(dir, "app é"), join(dir, "home")];

beforeAll(() => void vi.stubEnv("OMH_HOME", join(dir, "omh")));
afterEach(() => [root, home].map((folder) => rmSync(folder, { recursive: true, force: true })));
afterAll(() => rmSync(dir, { recursive: true }));

/** Files are saved as Windows would. Every secret here has the word in it, and none may go inside or on show. */
function read(manager: PackageManager, files: Record<string, string>, env = {}) {
  for (const [name, text] of Object.entries(files)) {
    const path = name.startsWith("~/") ? join(home, name.slice(2)) : join(root, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`);
  }
  const { routes, ...inside } = manager.read({ root, home, env });
  const asked = Object.values(manager.committed(root)).flat();
  expect(JSON.stringify([inside, asked])).not.toContain("s3cret");
  const logins = Object.fromEntries(routes.map(({ url, authorization }) => [url, authorization]));
  return { ...inside, routes, logins, asked };
}

const variable = (name: string) => `$\{${name}}`;

test("npm: a mirror, a scope and their tokens, with the project's file over the user's", () => {
  const { logins, env, asked } = read(
    npm,
    {
      "~/.npmrc": `registry = "https://mirror.test/npm/" ; ours\n//mirror.test/:_authToken=s3cret\n@a:registry=https://old.test`,
      ".npmrc": `save-exact=true\n@a:registry=https://a.test/x\n//a.test/x/:_authToken=${variable("A_TOKEN")}`,
    },
    { A_TOKEN: "s3cret-a" },
  );
  expect(logins).toEqual({
    "https://mirror.test/npm/": "Bearer s3cret",
    "https://a.test/x": "Bearer s3cret-a",
  });
  expect(env).toMatchObject({ npm_config_registry: "https://mirror.test/npm/", A_TOKEN: "omh-placeholder" });
  expect(asked).toEqual(["@a:registry=https://a.test/x", `//a.test/x/:_authToken=${variable("A_TOKEN")}`]);
});

test("npm: a token never goes to a host that only begins alike, or to another path", () => {
  const npmrc =
    "registry=https://a.test.b.test/\n@c:registry=https://c.test/y/\n//a.test/:_authToken=s3cret\n//c.test/x/:_authToken=s3cret";
  expect(read(npm, { "~/.npmrc": npmrc }).routes.map(({ authorization }) => authorization)).toEqual([
    undefined,
    undefined,
  ]);
});

test("npm: with nothing set there is its own default, and nothing to accept", () => {
  const { routes, asked } = read(npm, { ".npmrc": "engine-strict=true" });
  expect([routes.length, asked]).toEqual([1, []]);
});

test("Yarn and pnpm", () => {
  const { logins } = read(npm, {
    ".yarnrc.yml": `npmRegistryServer: "https://y.test"\nnpmScopes:\n  a:\n    npmRegistryServer: https://a.test # ours\n    npmAuthToken: s3cret`,
    "~/.yarnrc.yml": `npmRegistries:\n  "//y.test":\n    npmAuthIdent: "ada:s3cret"`,
    "pnpm-workspace.yaml": `packages:\n  - a\nregistries:\n  "@p": https://p.test/`,
  });
  expect(logins).toEqual({
    "https://y.test/": basic("ada", "s3cret"),
    "https://a.test/": "Bearer s3cret",
    "https://p.test/": undefined,
  });
});

test("pip and uv", () => {
  const { logins, env, asked } = read(
    python,
    {
      "~/.config/pip/pip.conf": "[global]\nindex-url = https://ada:s3cret%40@mirror.test/simple",
      "~/.netrc": "machine other.test login x password y\nmachine extra.test\n login bo\n password s3cret",
      "requirements.txt": "--extra-index-url https://extra.test/simple\nflask",
      "pyproject.toml": '[[tool.uv.index]]\nname = "our-ml"\nurl = "https://ml.test/simple"',
    },
    { UV_INDEX_OUR_ML_USERNAME: "cy", UV_INDEX_OUR_ML_PASSWORD: "s3cret" },
  );
  expect(logins).toEqual({
    "https://mirror.test/simple": basic("ada", "s3cret@"),
    "https://ml.test/simple": basic("cy", "s3cret"),
    "https://extra.test/simple": basic("bo", "s3cret"),
  });
  expect(env).toEqual({
    PIP_INDEX_URL: "https://mirror.test/simple",
    UV_DEFAULT_INDEX: "https://mirror.test/simple",
  });
  expect(asked).toHaveLength(2);
});

test("Go", () => {
  const { logins, env, routes, asked } = read(go, {
    "~/.config/go/env": "GOPROXY=https://ada:s3cret@go.test/mod,direct\nGOSUMDB=off",
    "go.mod":
      "module ours.test/app\n\ngo 1.24\n\nrequire (\n\tvanity.test/lib v1.0.0\n\tgithub.com/a/b v1.0.0\n)",
  });
  expect(logins).toEqual({ "https://go.test/mod": basic("ada", "s3cret") });
  expect(env).toEqual({ GOPROXY: "https://go.test/mod,direct", GOSUMDB: "off" });
  expect(routes[0].moduleHosts).toContain("vanity.test");
  expect(asked).toEqual(["modules from vanity.test"]);
});

test("Cargo", () => {
  const { logins, files, asked } = read(cargo, {
    "~/.cargo/config.toml":
      '[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+https://m.test/"',
    "~/.cargo/credentials.toml": '[registries.ours]\ntoken = "s3cret"',
    ".cargo/config.toml": '[registries.ours]\nindex = "sparse+https://ours.test/index/"',
  });
  expect(logins).toEqual({ "https://m.test/": undefined, "https://ours.test/index/": "s3cret" });
  expect(files?.["/.cargo/config.toml"]).toContain('replace-with = "m"');
  expect(asked).toEqual(["registry ours sparse+https://ours.test/index/"]);
});

test.each([
  ["a colon", "[global]\nindex-url: https://a.test/s\nextra-index-url : https://b.test/s https://c.test/s"],
  [
    "indented lines",
    "[global]\nindex-url =\n\thttps://a.test/s\nextra-index-url = https://b.test/s\n\n  # old\n  https://c.test/s\ntimeout = 5",
  ],
  [
    "other spellings",
    "[global]\n  Index_URL=https://a.test/s\n  --extra-index-url=\n    https://b.test/s\n    https://c.test/s",
  ],
  [
    "[install] before [global]",
    "[install]\nindex-url = https://a.test/s\n[global]\nindex-url = https://old.test\nextra-index-url = https://b.test/s https://c.test/s",
  ],
])("pip.conf with %s", (_, text) => {
  const { logins, env } = read(python, { "~/.config/pip/pip.conf": text });
  expect(Object.keys(logins)).toEqual(["https://a.test/s", "https://b.test/s", "https://c.test/s"]);
  expect(env).toMatchObject({
    PIP_INDEX_URL: "https://a.test/s",
    PIP_EXTRA_INDEX_URL: "https://b.test/s https://c.test/s",
  });
});

test("a requirements file may continue, quote and join its options", () => {
  const text = `-ihttps://a.test/s --extra-index-url "https://b.test/s" # -i https://old.test\n--extra-index-url \\\n  https://c.test/s\n--no-index\nflask`;
  expect(read(python, { "requirements.txt": text }).asked).toEqual(
    ["a", "b", "c"].map((host) => `index  https://${host}.test/s`),
  );
});

test("Yarn's file may use flow maps, anchors, folded values and a token of digits", () => {
  const { logins } = read(npm, {
    "~/.yarnrc.yml": [
      "npmRegistryServer: >-\n  https://y.test\nnpmAuthToken: 007",
      "npmScopes:\n  a: &ours { npmRegistryServer: 'https://a.test', npmAuthToken: \"s3cret #1\" }",
      "  b:\n    <<: *ours\n    npmRegistryServer:\n      https://b.test",
    ].join("\n"),
  });
  expect(logins).toEqual({
    "https://y.test/": "Bearer 007",
    "https://a.test/": "Bearer s3cret #1",
    "https://b.test/": "Bearer s3cret #1",
  });
});

test("a setting cannot add a line to the sandbox's npmrc", () => {
  const { files } = read(npm, {
    ".npmrc": '@a:registry="https://a.test/\\nscript-shell=x"',
    "pnpm-workspace.yaml": 'registries:\n  "@b\\nscript-shell=x": https://b.test/\n  "@c": https://c.test/',
  });
  expect(Object.values(files ?? {})).toEqual(["@c:registry=https://c.test/\n"]);
});

test("YAML that does not parse is named without being quoted, unless it names no registry", () => {
  expect(read(npm, { "pnpm-workspace.yaml": "packages: [" }).asked).toEqual([]);
  expect(() => read(npm, { ".yarnrc.yml": "a: 1\nnpmAuthToken: s3cret: x" })).toThrow(
    /yarnrc.yml:2:15: not valid YAML: block as implicit key$/,
  );
});
