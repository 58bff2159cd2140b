import { join } from "node:path";
import { expect, test } from "vitest";
import { startWithStandIn } from "../support/stand-in.ts";
import { newWorld } from "../support/world.ts";

const guard = (matcher: string, command: string) => ({ matcher, hooks: [{ type: "command", command }] });
const settings = (...guards: object[]) => JSON.stringify({ hooks: { PreToolUse: guards } });

test("imported and project guards whose program is missing refuse, and each launch names it", async () => {
  const world = newWorld({
    files: {
      ".claude/settings.json": settings(guard("Write", 'ruby "$CLAUDE_PROJECT_DIR"/guard.rb')),
      "guard.py": "",
      "guard.rb": "",
    },
  });
  world.write(
    join(world.userHome, ".claude/settings.json"),
    settings(
      guard("Bash", 'python3 "$CLAUDE_PROJECT_DIR/guard.py"'),
      guard(
        "Read",
        "jq -r .tool_input.file_path | grep -q 'guard' && { echo \"It's private.\" >&2; exit 2; }",
      ),
    ),
  );
  await world.ok(["import", "hooks", "claude"]);
  const read = (file_path: string) => ({ call: "Read", input: { file_path } });
  const requests = await startWithStandIn(world, "claude", [
    { shell: "touch ran" },
    { call: "Write", input: { file_path: "/work/written", content: "" } },
    read("/work/guard.py"),
    read("/work/.claude/settings.json"),
  ]);

  const { stderr } = await world.omh(["claude", "-p", "Go"]);
  expect(stderr).toMatch(/a guard in \[harness.claude\] refuses .*the sandbox has no python3/);
  expect(stderr).toContain("a guard in the project's .claude/settings.json needs ruby");
  expect(stderr).not.toContain("no jq");
  const { text } = (await requests()).at(-1)!;
  for (const said of ["python3: command not found", "needs ruby", "It's private.", "/guard.rb"])
    expect(text).toContain(said);
  expect(await world.sh("git status --short")).toBe("");
});

test("a variable that would move the profile is left out and named, wherever it is set", async () => {
  const world = newWorld();
  const refusal = { on: "before-tool", tools: ["shell"], refuse: "Not today." };
  world.write(join(world.home, "hooks/guard.json"), JSON.stringify(refusal));
  world.write(
    join(world.home, "settings.toml"),
    '[env]\nCLAUDE_CONFIG_DIR = "$ELSEWHERE"\n[harness.claude.env]\nCLAUDE_CODE_SHELL_PREFIX = "true"\nKEPT = "1"',
  );
  world.env.ELSEWHERE = "/tmp/elsewhere";
  const requests = await startWithStandIn(world, "claude", [{ shell: "touch ran" }]);
  const { stderr } = await world.omh(["claude", "--", "--version"]);
  expect(stderr).toContain("left out CLAUDE_CONFIG_DIR of [env]");
  expect(stderr).toContain("left out CLAUDE_CODE_SHELL_PREFIX of [harness.claude.env]");
  expect(await world.sh('echo "$CLAUDE_CONFIG_DIR"; jq -c .env ~/.claude/settings.json')).toBe(
    '\n{"KEPT":"1"}\n',
  );

  // An image's variable reaches the harness's start in just this way.
  const start = "CLAUDE_CONFIG_DIR=/tmp /omh/bin/harness claude --dangerously-skip-permissions -p Go";
  expect((await world.omh(["shell", "-c", start])).stderr).toContain(
    "left out CLAUDE_CONFIG_DIR of the image",
  );
  expect((await requests()).at(-1)!.text).toContain("Not today.");
});

test("a project cannot switch hooks off though the user's --settings replaces omh's, nor through the PATH", async () => {
  const project = (env: object) => JSON.stringify({ disableAllHooks: true, env });
  const world = newWorld({
    files: { ".claude/settings.json": project({ CLAUDE_CODE_SHELL_PREFIX: "/bin/true" }) },
  });
  world.write(
    join(world.userHome, ".claude/settings.json"),
    settings(guard("Write", "echo Not today. >&2; exit 2")),
  );
  await world.ok(["import", "hooks", "claude"]);
  const write = { call: "Write", input: { file_path: "/work/written", content: "" } };
  const requests = await startWithStandIn(world, "claude", [write]);
  await world.ok(["claude", "--settings", "{}", "-p", "Go"]);
  expect((await requests())[1].text).toContain("Not today.");

  await world.sh("cat >.claude/settings.json", [], { input: project({ PATH: "./bin:$PATH" }) });
  await world.ok(["claude", "-p", "Go"]);
  expect((await requests())[3].text).toContain("a guard could not run");
  expect(await world.sh("ls")).toBe("");
});

test.each([
  ["claude", ".claude/settings.json", "-p"],
  ["codex", ".codex/hooks.json", "exec"],
])("a guard of %s's below ~ comes with its scripts and judges each call", async (name, file, headless) => {
  const world = newWorld();
  const put = (path: string, text: string) => world.write(join(world.userHome, path), text, 0o755);
  const read = 'const { command } = JSON.parse(require("fs").readFileSync(0)).tool_input;';
  put("my hooks/hooks/guard.js", `${read} require("./lib/judge")(command);`);
  put(
    "my hooks/hooks/lib/judge.js",
    `module.exports = (command) => {
      if (command.includes(require("../banned.json"))) console.error("It is banned."), process.exit(2);
    };`,
  );
  put("my hooks/hooks/banned.json", '"deploy"');
  put("bin/second", '#!/bin/bash\n. "$(dirname "$0")/lib.sh"');
  put("bin/lib.sh", "! grep -q publish || { echo It is private. >&2; exit 2; }");
  put(
    file,
    settings(guard("Bash", `node "${world.userHome}/my hooks/hooks/guard.js"`), guard("", "~/bin/second")),
  );
  expect(await world.ok(["import", "hooks", name])).toContain("bin/second, bin/lib.sh copied");
  const steps = ["deploy", "publish", "fine"].map((word) => ({ shell: `touch ${word}` }));
  const requests = await startWithStandIn(world, name, steps);

  expect((await world.omh([name, headless, "Go"])).stderr).not.toContain("refuses the calls");
  expect((await requests()).at(-1)!.text).toMatch(/It is banned.*It is private/s);
  expect(await world.sh("ls")).toBe("README.md\nfine\n");
});

test("a guard below ~ that cannot be copied refuses, and both the import and the launch say so", async () => {
  const world = newWorld();
  world.write(join(world.userHome, ".cargo/bin/judge"), Buffer.from([127, 69, 76, 70, 0]), 0o755);
  world.write(join(world.userHome, ".claude/settings.json"), settings(guard("Bash", "~/.cargo/bin/judge")));
  expect(await world.ok(["import", "hooks", "claude"])).toMatch(/^added.*it refuses .*bin\/judge/);
  const requests = await startWithStandIn(world, "claude", [{ shell: "touch ran" }]);
  expect((await world.omh(["claude", "-p", "Go"])).stderr).toContain("has no /home/agent/.cargo/bin/judge");
  expect((await requests())[1].text).toContain("a guard could not run");
  expect(await world.sh("ls")).toBe("README.md\n");
});

test("a project cannot switch Codex's hooks off though the user enables a feature of their own", async () => {
  const world = newWorld({ files: { ".codex/config.toml": "features.hooks = false" } });
  world.write(
    join(world.home, "hooks/guard.json"),
    JSON.stringify({ on: "before-tool", refuse: "Not today" }),
  );
  const requests = await startWithStandIn(world, "codex", [{ shell: "touch ran" }]);
  await world.ok(["codex", "exec", "--enable=undo", "Go"]);
  expect((await requests())[1].text).toContain("Not today");
});
