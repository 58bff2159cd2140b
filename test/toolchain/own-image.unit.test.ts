import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { loadProfile, loadSettings } from "../../src/profile/profile.ts";
import { toolchainPart } from "../../src/sandbox/plan/toolchain.ts";
import { copiedSources } from "../../src/toolchain/dockerfile.ts";
import { detectToolchain, toolchainInputs } from "../../src/toolchain/toolchain.ts";
import { checkout } from "../profile/fixture.ts";
import { refusal } from "../support/refusals.ts";

function project(settings: string, files: Record<string, string>) {
  const made = checkout({ "~/settings.toml": settings, ...files });
  made.world.git(["add", "-A"]);
  return { ...made, detect: () => detectToolchain(made.repo, loadSettings(made.repo)) };
}

const devcontainer = (json: object) =>
  project("devcontainer = true", { ".devcontainer/devcontainer.json": JSON.stringify(json) });

test("COPY and ADD are read in each of their forms", () => {
  const lines = [
    "FROM a",
    "copy --chown=1:1 ./one two/ \\",
    "# between",
    "  ../three /to/",
    'ADD ["with space", "/to"]',
    "COPY --from=build /out /out",
    "ADD https://example.com/file /file",
    "COPY . $HOME",
    "COPY v$VERSION.txt /",
    "# COPY commented /",
  ];
  expect(copiedSources(lines.join("\n"))).toEqual(["one", "two", "three", "with space", "*", "v*.txt"]);
});

test("what RUN mounts from the context is part of it", () => {
  const lines = [
    "RUN --mount=type=cache,target=/c --mount=type=bind,source=lock.json,target=/l true",
    "RUN --mount=from=stage,source=/no,target=/s --mount=target=/t,src=tools true",
    "RUN echo --mount=source=no",
  ];
  expect(copiedSources(lines.join("\n"))).toEqual(["lock.json", "tools"]);
  expect(copiedSources("RUN --mount=target=/all true")).toEqual(["*"]);
});

test("a build sees only tracked files that it copies, and a change to one needs a new yes", () => {
  const files = {
    Dockerfile: "FROM a\nCOPY tools *.txt /",
    "tools/é b.sh": "1",
    "a.txt": "",
    "src/b.txt": "",
  };
  const { repo, write, detect } = project('dockerfile = "Dockerfile"', files);
  write("tools/.env", "TOKEN=1");
  const [root, inputs] = [detect().root, toolchainInputs(repo)];
  expect(root).toMatchObject({ files: ["a.txt", "tools/é b.sh"] });
  write("src/b.txt", "not copied");
  expect([detect().root, toolchainInputs(repo)]).toEqual([root, inputs]);
  write("tools/é b.sh", "2");
  expect(detect().root).not.toEqual(root);
  expect(toolchainInputs(repo)[1]).not.toEqual(inputs[1]);
});

test("a line end that becomes a lone CR needs a new yes, since Docker then reads one line", () => {
  const { repo, write } = project('dockerfile = "Dockerfile"', {
    Dockerfile: "FROM a\n# Drop root\nUSER b\n",
  });
  const accepted = toolchainInputs(repo);
  write("Dockerfile", "FROM a\r\n# Drop root\r\nUSER b\r\n");
  expect(toolchainInputs(repo)).toEqual(accepted);
  write("Dockerfile", "FROM a\n# Drop root\rUSER b\n");
  expect(toolchainInputs(repo)).not.toEqual(accepted);
});

test("a Dockerfile or context outside the checkout is refused, and so is one that copies too much", () => {
  expect(refusal("invalid_settings", project('dockerfile = "../Dockerfile"', {}).detect)).toContain(
    "outside the checkout",
  );
  expect(refusal("invalid_settings", project('dockerfile = "Missing"', {}).detect)).toContain("is not there");
  const linked = project('dockerfile = "Dockerfile"', { "~/Dockerfile": "FROM a" });
  symlinkSync(linked.at("~/Dockerfile"), linked.at("Dockerfile"));
  expect(refusal("invalid_settings", linked.detect)).toContain("leaves the checkout");
  const wide = devcontainer({ build: { dockerfile: "../README.md", context: "../.." } });
  expect(refusal("invalid_settings", wide.detect)).toContain("outside the checkout");
  const many = Object.fromEntries(Array.from({ length: 501 }, (_, index) => [`f${index}`, ""]));
  const large = project('dockerfile = "Dockerfile"', { Dockerfile: "FROM a\nCOPY . .", ...many });
  expect(refusal("limit_exceeded", large.detect)).toContain("more than 500 files");
});

test("a devcontainer gives what is safe, and the rest is named", () => {
  const found = devcontainer({
    name: "App",
    image: "ubuntu:24.04",
    containerEnv: { ROOT: "${containerWorkspaceFolder}/src", KEY: "${localEnv:KEY}", PATH: "/x" },
    postCreateCommand: { one: "make", two: ["echo", "a; b"] },
    onCreateCommand: "first",
    forwardPorts: [3000, "localhost:80", "db:5432"],
    initializeCommand: "touch on-host",
    runArgs: ["--privileged"],
    features: {},
  }).detect();
  expect(found).toMatchObject({
    root: { kind: "image", reference: "ubuntu:24.04" },
    setup: ["first", "make", "echo 'a; b'"],
    ports: [3000, 80],
  });
  expect(found.env).toEqual({ ROOT: "/work/src" });
  expect(found.notices).toEqual([
    expect.stringMatching(/never honoured.*: initializeCommand, runArgs$/),
    expect.stringMatching(
      /not honoured: features, forwardPorts "db:5432", containerEnv.KEY, containerEnv.PATH$/,
    ),
  ]);
});

test.each([
  [{ dockerComposeFile: "compose.yml" }, "needs `image` or `build.dockerfile`"],
  [{ image: "a", forwardPorts: 3000 }, "must be a list"],
  [{ image: "a", postCreateCommand: 1 }, "is not a command"],
  [{ image: "a b" }, "not an image reference"],
  [[], "must be an object"],
])("the devcontainer %j is refused: %s", (json, words) => {
  expect(refusal("invalid_settings", devcontainer(json).detect)).toContain(words);
});

test("a devcontainer that nobody turned on is mentioned, and needs no yes", () => {
  const { repo, detect } = project("", { ".devcontainer.json": '{"image": "a", "forwardPorts": [1]}' });
  expect(detect()).toMatchObject({
    root: undefined,
    ports: [],
    notices: [expect.stringContaining("not in use")],
  });
  expect(toolchainInputs(repo)).toEqual([]);
});

test("a devcontainer's variable that would move the harness's profile is left out and named", () => {
  const { repo, detect } = devcontainer({
    image: "a",
    containerEnv: { CLAUDE_CONFIG_DIR: "/home/node/.claude", A: "1" },
  });
  const input = {
    session: { repo },
    toolchain: detect(),
    profile: loadProfile(repo),
    adapter: loadAdapter("claude"),
  };
  const { env, notices } = toolchainPart(input as any);
  expect([env, notices]).toEqual([
    { A: "1" },
    [expect.stringContaining("left out CLAUDE_CONFIG_DIR of the project's devcontainer")],
  ]);
});
