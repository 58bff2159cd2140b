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
