import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeBashAdapter } from "../support/adapters.ts";
import { fixtureImage, projectWorld } from "../support/projects.ts";

const slow = { timeout: 1_800_000 };

test("Python, Go and Rust come at their declared versions, and run their tests", slow, async () => {
  const world = projectWorld({
    ".gitignore": "target\nCargo.lock\n",
    ".python-version": "3.11\n",
    "requirements.txt": "",
    "pytest.ini": "",
    "test_it.py": "import sys\ndef test_venv():\n    assert sys.prefix == '/work/.venv'\n",
    "go.mod": "module m\n\ngo 1.22.3\n",
    "m_test.go": 'package m\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {}\n',
    "rust-toolchain.toml": '[toolchain]\nchannel = "1.85"\n',
    "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "#[test]\nfn it() {}\n",
  });
  const versions = await world.sh("python -V; go version; rustc -V");
  expect(versions).toMatch(/Python 3\.11\..*go1\.22\..*rustc 1\.85\./s);
  expect(await world.sh("pytest -q >&2; go test ./... >&2; cargo test >&2; git status --short")).toBe("");
});

test("a Node project gets Yarn, a compiler with Node's headers, and a browser", slow, async () => {
  const addon = `#include <node_api.h>
    NAPI_MODULE_INIT() { napi_value answer; napi_create_int32(env, 42, &answer); return answer; }`;
  const world = projectWorld({
    "package.json": JSON.stringify({ packageManager: "yarn@1.22.22", peerDependencies: { playwright: "*" } }),
    "binding.gyp": JSON.stringify({ targets: [{ target_name: "answer", sources: ["answer.c"] }] }),
    "answer.c": addon,
    "page.html": "<script>document.write(6 * 7)</script>",
  });
  const built = `yarn -v; npm rebuild >&2; node -p 'require("./build/Release/answer.node")'`;
  expect(await world.sh(built)).toBe("1.22.22\n42\n");
  const quiet = "--disable-gpu --no-first-run --disable-background-networking --disable-component-update";
  await world.ok(["repo", "set", "network", "none"]);
  await world.ok(["s", "down"]);
  expect(await world.sh(`$CHROME_BIN --headless ${quiet} --dump-dom file:///work/page.html`)).toContain(
    "42</body>",
  );
});

const OLD_NODE = `
sh conda.sh create --yes --prefix /opt/old nodejs=16.20.2
ln -sf /opt/old/bin/node /usr/bin/node`;

test("on an image with an old Node, the project keeps it and the harness does not", slow, async () => {
  const world = projectWorld({ "package.json": "{}" });
  const harness = `mkdir /tmp/p; cd /tmp/p
    echo '{"name": "agent-cli", "version": "1.0.0", "bin": "cli.js"}' >package.json
    printf '#!/usr/bin/env node\\nconsole.log(parseInt(process.versions.node))' >cli.js
    npm install -g "$(npm pack)"`;
  writeBashAdapter(world, "scripted", harness);
  await world.ok(["repo", "disable", "codegraph"]);
  await world.ok(["repo", "set", "base_image", await fixtureImage("old-node", OLD_NODE)]);
  expect(await world.ok(["scripted", "-c", "node -v; agent-cli"])).toBe("v16.20.2\n22\n");
});

test("init runs a stack's `when`, and installs what it says yes to", slow, async () => {
  const provide = (name: string, when: string) =>
    `[[provide]]\nname = "${name}"\nbecause = "b"\nneeds = ["${name}"]\nwhen = "${when}"\ninstall = "ln -s /bin/true /usr/local/bin/${name}"\n`;
  const world = projectWorld({ Widgetfile: "uses one" });
  const stack = [
    'name = "widget"\nmarker = "Widgetfile"\n',
    provide("one", "grep -q one Widgetfile"),
    provide("two", "false"),
  ];
  world.write(join(world.home, "stacks/widget.toml"), stack.join(""));
  await world.ok(["init", "shell"]);
  expect(readFileSync(join(world.repo, ".omh/settings.toml"), "utf8")).toContain('"widget/one" = true');
  expect(await world.sh("which one two || true")).toBe("/usr/local/bin/one\n");
});
