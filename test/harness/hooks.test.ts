import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { shellQuote } from "../../src/core/text.ts";
import { pointAtStandIn } from "../support/stand-in.ts";
import { World } from "../support/world.ts";

const HOOKS = {
  guard: {
    on: "before-tool",
    tools: ["shell"],
    when: 'echo "$OMH_TOOL_COMMAND" | grep -q rm',
    refuse: "No.",
  },
  "after-guard": { on: "before-tool", tools: ["shell"], run: "echo ran >>/tmp/ran" },
  echo: { on: "after-tool", tools: ["edit"], inject: "`id` '$$HOME' & ${OMH_TOOL_FILE}s" },
  searching: { on: "before-tool", tools: ["search"], inject: "Searching." },
  quiet: { on: "session-start", capture: "true", inject: "$OMH_CAPTURE" },
  summary: { on: "turn-end", capture: "pwd", inject: "Ended in $OMH_CAPTURE." },
  policy: {
    on: "before-tool",
    tools: ["read"],
    timeout: 3,
    when: '. "$OMH_TOOL_FILE"',
    refuse: "Against policy.",
  },
  failing: { on: "after-tool", tools: ["read"], run: 'echo \'{"decision":"block"}\'; exit 2' },
};

let world: World;

beforeAll(async () => {
  world = new World();
  for (const feature of ["codegraph", "memory"]) await world.ok(["config", "set", `omh.${feature}`, "false"]);
  for (const [name, hook] of Object.entries(HOOKS)) {
    world.write(join(world.home, "hooks", `${name}.json`), JSON.stringify(hook));
  }
  pointAtStandIn(world, "claude");
  await world.ok(["claude", "--", "--version"]);
});
afterAll(() => world.destroy());

async function call(moment: string, tool_name?: string, tool_input?: object) {
  const input = JSON.stringify({ tool_name, tool_input });
  const result = await world.omh(["shell", "-c", `cd /tmp && /omh/bin/hook ${moment}`], { input });
  const answer = result.stdout ? JSON.parse(result.stdout).hookSpecificOutput : {};
  return { ...result, said: answer.additionalContext, refused: answer.permissionDecisionReason };
}

test("a refusal comes before any other hook, however long the command", async () => {
  const padding = "x".repeat(300_000);
  for (const command of ["rm -rf a", `rm a # ${padding}`, "echo \0\nrm a"]) {
    expect((await call("before-tool", "Bash", { command })).refused).toBe("No.");
  }
  expect((await call("before-tool", "Bash", { command: padding })).refused).toContain("cannot check");
  expect(await call("before-tool", "Bash", { command: "ls" })).toMatchObject({ code: 0, stdout: "" });
  expect(await world.sh("cat /tmp/ran")).toBe("ran\n");
});

test("neither a hook's text nor the agent's is ever run", async () => {
  const { said } = await call("after-tool", "Write", { file_path: '$(id) "{{text}}"\n&' });
  expect(said).toBe("`id` '$HOME' & /tmp/$(id) \"{{text}}\"\n&s");
});

test("a search through the shell is a search, and a filter is not", async () => {
  expect((await call("before-tool", "Bash", { command: "cd src && rg x" })).said).toBe("Searching.");
  expect((await call("before-tool", "Bash", { command: "ls | grep x" })).said).toBeUndefined();
});

test("blank advice says nothing, and advice at a turn's end waits for the next prompt", async () => {
  expect((await call("session-start")).stdout).toBe("");
  expect((await call("turn-end")).stdout).toBe("");
  expect((await call("prompt")).said).toBe("Ended in /work.");
  expect((await call("prompt")).stdout).toBe("");
});

test("a hook that fails warns, and cannot block", async () => {
  expect(await call("after-tool", "Read", { file_path: "/work/a" })).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("the hook failing failed with status 2"),
  });
});

test("a refuse hook whose `when` cannot run refuses, and one whose `when` says no does not", async () => {
  const judge = async (when: string) => {
    await world.sh("cat >/tmp/when", [], { input: when });
    return (await call("before-tool", "Read", { file_path: "/tmp/when" })).refused;
  };
  expect(await judge("python3 policy.py 2>/dev/null | grep -q deny")).toMatch(
    /^The hook policy could not run, .*python3: command not found/,
  );
  expect(await judge("if then")).toContain("syntax error");
  expect(await judge("grep -q x /tmp/not-there-yet")).toBeUndefined();
  expect(await judge("true")).toBe("Against policy.");
});

test("a `when` that passes its time refuses and is ended, and so do those that share a call's time", async () => {
  await world.sh("echo 'trap \"\" TERM; sleep 987 | cat; false' >/tmp/when");
  expect((await call("before-tool", "Read", { file_path: "/tmp/when" })).refused).toContain(
    "no answer in 3 s",
  );
  expect(await world.sh("grep -las 'sleep.98[7]' /proc/*/cmdline || true")).toBe("");

  const slow = "hook slow '' 'sleep 1.2; false' '' refuse No. 60";
  const table = `. /omh/profile/hooks.sh; omh_seconds=2; omh_on_before_tool() { ${slow}; ${slow}; ${slow}; }`;
  const copy = `mkdir /tmp/slow; cp /omh/bin/{hook,guard} /tmp/slow; echo ${shellQuote(table)} >/tmp/slow/hooks.sh`;
  expect(await world.sh(`${copy}; echo {} | /tmp/slow/hook before-tool`)).toMatch(/"deny".*The hook slow c/);
});

test("no variable of bash's turns a guard off", async () => {
  const input = JSON.stringify({ tool_name: "Bash", tool_input: { command: "rm a" } });
  expect(await world.sh("env SHELLOPTS=noexec /omh/bin/hook before-tool", [], { input })).toContain('"No."');
});

test("a call is refused when the runtime has lost its table or its jq", async () => {
  const input = JSON.stringify({ tool_name: "Bash", tool_input: { command: "ls" } });
  const broken =
    "mkdir -p /tmp/copy; cp /omh/bin/hook /tmp/copy; echo '(' >/tmp/copy/hooks.sh; /tmp/copy/hook";
  for (const runtime of [broken, "PATH=/nowhere /omh/bin/hook"])
    expect((await world.omh(["shell", "-c", `${runtime} before-tool`], { input })).code).toBe(2);
});

test("a harness's own guard refuses when it cannot run, and otherwise answers as it would have", async () => {
  const scripts = `cd /tmp; printf '#!/usr/bin/env python3\\n' >a.py; printf '#!/bin/sh\\npython3 x\\nexit 0\\n' >b.sh
    printf '#!/bin/bash\\npython3 x 2>/dev/null\\nexit 0\\n' >c.sh; : >d.sh; chmod +x a.py b.sh c.sh`;
  const cannotRun = [
    "python3 guard.py",
    "python3 guard.py 2>/dev/null || true",
    "if python3 -c 1; then exit 2; fi",
    "./a.py | cat",
    "./b.sh",
    "./c.sh",
    "./d.sh",
    "./gone.sh | cat",
    "node gone.js",
    "node -e 'null.x'",
    "kill -9 $$",
    "sleep 9",
    "echo '{}'; sleep 9 & exit 0",
  ];
  const runs = {
    "grep -q rm && exit 2": "1 ",
    "grep -q ls && { echo No. >&2; exit 2; }": "2 No.",
    "sleep 8 >/dev/null & echo Fine.": "0 Fine.",
    "echo Careful. >&2; exit 1": "1 Careful.",
    "command -v python3 && python3 guard.py; cat": "0 ls",
  };
  const tries = [...cannotRun, ...Object.keys(runs)].map(
    (guard) =>
      `said=$(echo ls | /omh/bin/guard ${guard.includes("sleep") ? 0.5 : 60} bash -c ${shellQuote(guard)} 2>&1); echo $? $said`,
  );
  const { stdout } = await world.omh(["shell", "-c", [scripts, ...tries].join("\n")]);
  expect(stdout.split("\n").slice(0, -1)).toEqual([
    ...cannotRun.map(() =>
      expect.stringMatching(/^2 omh: a guard could not run, so this call is refused: \S/),
    ),
    ...Object.values(runs).map((answer) => answer.trim()),
  ]);
});
