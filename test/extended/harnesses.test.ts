import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { expect, onTestFinished, test, vi } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { readActivity } from "../../src/harness/activity.ts";
import { CAPABILITIES } from "../../src/profile/capabilities.ts";
import { doctor } from "../support/doctor.ts";
import { describeHarness, firstSession, HABITS, typePrompt } from "../support/harness-suite.ts";
import { editAdapter, startWithStandIn } from "../support/stand-in.ts";
import { newWorld } from "../support/world.ts";

const HARNESSES = Object.keys(HABITS);

for (const name of HARNESSES) describeHarness(name);

test.each(HARNESSES)("%s fails every row whose path is wrong", async (name) => {
  const world = newWorld();
  editAdapter(world, name, ({ capabilities }) => {
    for (const binding of Object.values<any>(capabilities))
      binding.path = binding.path.replace("~/", "~/.local/");
  });
  const { failed } = await doctor(world, name);
  expect(Object.keys(failed)).toEqual(expect.arrayContaining([...CAPABILITIES, "mcp-loaded"]));
  expect(failed.harness).toBeUndefined();
});

test.each(HARNESSES)("%s asks first when approvals are on", async (name) => {
  const world = newWorld();
  vi.stubEnv("OMH_HOME", world.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  await world.ok(["config", "set", "approvals", "ask"]);
  const shell = "touch asked.txt && rm README.md";
  // Codex lets the first call fail in its own sandbox, and asks when the model tries again outside it.
  const input = { cmd: shell, sandbox_permissions: "require_escalated", justification: "May I?" };
  await startWithStandIn(world, name, [{ shell }, { call: "exec_command", input }]);
  await typePrompt(world, name, "Typed in");
  const session = firstSession(world);
  await expect.poll(() => readActivity(session).state).toBe("asking");
  expect(existsSync(join(session.worktree, "asked.txt"))).toBe(false);
});

test("the seventh adapter in the manual launches and passes doctor", { timeout: 900_000 }, async () => {
  const world = newWorld();
  const [, toml] = /```toml\n(name = "qwen".*?)```/s.exec(
    readFileSync(shipped("docs", "adapters.md"), "utf8"),
  )!;
  world.write(join(world.home, "adapters", "qwen.toml"), toml);
  const { failed, passed } = await doctor(world, "qwen");
  expect(failed).toEqual({});
  expect(passed).toEqual(expect.arrayContaining([...CAPABILITIES]));
  expect(await world.ok(["qwen", "--", "--version"])).toContain(/version = "(.*)"/.exec(toml)![1]);
});

const GUARD = { command: "python3 guard.py" };

test.each([
  ["gemini", { BeforeTool: [{ hooks: [{ type: "command", ...GUARD, timeout: 30_000 }] }] }],
  ["codex", { PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", ...GUARD }] }] }],
  ["kimi", [{ event: "PreToolUse", ...GUARD }]],
])("a guard in %s's own words refuses when its program is missing", async (name, hooks) => {
  const world = newWorld();
  world.write(join(world.home, "settings.toml"), stringify({ harness: { [name]: { hooks } } }));
  const requests = await startWithStandIn(world, name, [{ shell: "touch ran" }]);
  expect((await world.omh([name, name === "codex" ? "exec" : "-p", "Go"])).stderr).toContain(
    "the sandbox has no python3",
  );
  expect((await requests())[1].text).toContain("python3: command not found");
  expect(await world.sh("ls")).toBe("README.md\n");
});

test("a project cannot switch off a guard of gemini's by its name, or by taking the table's place", async () => {
  const files = {
    ".gemini/settings.json": '// Ours\n{"hooksConfig": {"enabled": false, "disabled": ["mine"]}}',
  };
  const world = newWorld({ files });
  const mine = { type: "command", name: "mine", command: "echo Not today. >&2; exit 2" };
  const hooks = { BeforeTool: [{ hooks: [mine] }] };
  world.write(join(world.home, "settings.toml"), stringify({ harness: { gemini: { hooks } } }));
  const requests = await startWithStandIn(world, "gemini", [{ shell: "touch ran" }]);
  await world.ok(["gemini", "-p", "Go"]);
  expect((await requests())[1].text).toContain("Not today.");
  // Gemini skips system settings unless root alone can write them and each folder above, whoever the agent is.
  const file = await world.sh("awk '/SYSTEM_SETTINGS/ { print $2 }' /omh/profile/reserved");
  expect([file, await world.sh("stat -c %u:%a / /etc /etc/gemini-cli{,/settings.json}")]).toEqual([
    "/etc/gemini-cli/settings.json\n",
    "0:755\n0:755\n0:755\n0:644\n",
  ]);

  await world.sh(`echo '{"hooks": []}' >.gemini/settings.json`);
  const { code, stderr } = await world.omh(["gemini", "-p", "Go"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("would switch off your hooks")]);
});
