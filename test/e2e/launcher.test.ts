import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../../src/guest/model/server.ts";
import { engineRelay } from "../support/engine-relay.ts";
import { newWorld, type World } from "../support/world.ts";

const commit = (name: string) => `echo ${name} >${name}.txt && git add . && git commit -qm 'Add ${name}'`;
const GATE = "until test -e /tmp/go; do sleep 0.05; done";
/** Claude Code would otherwise give up at the gate after two minutes, and end its turn. */
const SETTINGS = `[harness.claude]\nmodel = "claude-sonnet-4-6"\nenv.BASH_DEFAULT_TIMEOUT_MS = "600000"
[harness.codex]\nmodel = "unpriced"\n`;
const DETACH = "\x1d";

async function useModel(world: World, script: any) {
  const model = await startModel(script, {});
  onTestFinished(model.close);
  world.env.ANTHROPIC_API_KEY = world.env.OPENAI_API_KEY = "sk-ant-api03-made-up-for-this-test-0123456789";
  Object.assign(world.env, { ANTHROPIC_BASE_URL: model.url, OPENAI_BASE_URL: `${model.url}/v1` });
  world.write(join(world.home, "settings.toml"), SETTINGS);
}

test("start two agents, see one finish, enter it, come back, keep two of its three commits", async () => {
  const world = newWorld();
  await useModel(world, [
    {
      when: "three files",
      steps: [
        { shell: `${GATE}; ${["one", "two", "three"].map(commit).join("; ")}` },
        { say: "Three commits are ready." },
      ],
    },
    { steps: [{ shell: `echo other >one.txt; ${GATE}` }, { say: "Done." }] },
  ]);
  await world.ok(["--new", "--detach", "--name", "fix-login", "claude", "Add three files"]);
  const waited = world.omh(["--json", "fix-login", "wait"]);

  const screen = world.terminal([], { cols: 80, rows: 24 });
  await screen.waitFor(/s01 fix-login +claude +working/);
  for (const [keys, then] of [
    ["n", "New session: harness"],
    ["\r", "session: name"],
    ["other\r", "session: base"],
    ["\r", "session: first prompt"],
    ["Change one file\r", /s02 other +claude +working .*\+1 -0/],
  ] as const) {
    screen.type(keys);
    await screen.waitFor(then);
  }

  const bells = screen.raw.split("\x07").length;
  await world.sh("touch /tmp/go", ["s01"]);
  await screen.waitFor(/s01 fix-login +claude +waiting .*\+3 -0 +3 +0 .*=s02/);
  expect(screen.screen()).toMatch(/s02 other +claude +working/);
  expect(screen.raw).toContain("\x1b]9;omh: fix-login is waiting for you");
  expect(screen.raw.split("\x07").length).toBe(bells + 1);
  expect(JSON.parse((await waited).stdout)).toEqual({ id: "s01", outcome: "finished", turns: 1 });

  screen.type("w");
  await screen.waitFor(/said +Three commits are ready/);
  screen.type("\r");
  await screen.waitFor("bypass permissions on");
  screen.type("every key reaches the agent");
  await screen.waitFor("every key reaches the agent");
  screen.type(DETACH);
  await screen.waitFor(/> s01 fix-login +claude +waiting/);

  screen.type("c");
  await screen.waitFor(/\[x\] 3 .*Add three/);
  screen.type("j ");
  await screen.waitFor(/\[ \] 2 .*Add two/);
  screen.type("\r");
  await screen.waitFor("Landed 2 commits on omh/s01");
  expect(world.git(["log", "--format=%s", "main..omh/s01"])).toBe("Add three\nAdd one");
  await screen.waitFor(/s01 fix-login +claude +waiting .* 1 +0 /);

  expect(await world.ok(["s"])).toContain("s01 and s02 both change one.txt");
  expect(await world.ok(["s01"])).toMatch(/cost +<?\$\d.* in, .*\nturns +1\n/);
  expect((await world.omh(["other", "wait", "--timeout", "1s"])).code).toBe(124);
  const cutShort = world.omh(["other", "wait"]);
  await world.sh("pkill -KILL -x claude", ["s02"]);
  expect(await cutShort).toMatchObject({ code: 1, stdout: expect.stringContaining("its turn did not end") });
  await screen.waitFor(/s02 other +claude +idle/);
  screen.type("q");
  expect(await screen.exited).toBe(0);
  expect(screen.emulator.buffer.active.type).toBe("normal");
}, 600_000);

test("it shows an agent's escapes as text, outlives its engine, and passes a dropped image in", async () => {
  const world = newWorld();
  const relay = await engineRelay(join(world.dir, "engine.sock"));
  const screen = world.terminal([], { env: { DOCKER_HOST: relay.url } });
  await screen.waitFor("Press n to start an agent");
  await world.sh(String.raw`e=$'\e]0;owned\a'; echo "$e" >"a$e"; git add .; git commit -qm "b$e"`);
  await screen.waitFor(/s01 +shell +idle .*\+1 -0/);
  screen.type("2");
  await screen.waitFor(String.raw`+\x1b]0;owned\x07`);
  screen.type("3");
  await screen.waitFor(String.raw`b\x1b]0;owned\x07`);
  expect(screen.raw).not.toContain("\x1b]0;");

  relay.stop();
  await screen.waitFor(/engine is not answering.*s01 +shell +up\?/s);
  await relay.start();
  await screen.waitFor(/s01 +shell +idle/);
  expect(screen.screen()).not.toContain("not answering");

  const image = join(world.dir, "Bildschirm föto.png");
  world.write(image, Buffer.from("89504e470d0a1a0a00010203", "hex"));
  screen.type("s");
  await screen.waitFor(/:\/work[#$] ?$/);
  screen.type("od -An -tx1 ");
  await screen.waitFor("-tx1");
  screen.type(`\x1b[200~'${image}' \x1b[201~\r`);
  await screen.waitFor("89 50 4e 47 0d 0a 1a 0a 00 01 02 03");
  screen.type("echo ready$?; od -An -tx1 -N4\r");
  await screen.waitFor("ready0");
  screen.process.write(Buffer.from("c3b6ff0d", "hex"));
  await screen.waitFor("c3 b6 ff 0a");
  screen.type(DETACH);
  await screen.waitFor(/> s01 +shell/);

  screen.type("p");
  await screen.waitFor("The branch on the remote");
  screen.type("\r");
  await screen.waitFor("Push s01?");
  screen.type("y");
  await screen.waitFor(/Push of s01 did not succeed.*needs a name/s);
  screen.type("\x1b");
  await screen.waitFor("1 Summary");

  screen.type("D");
  await screen.waitFor(/discards, for good:\n +1 commit/);
  screen.type("y");
  await screen.waitFor("No sessions yet");
  expect((await world.json(["s", "--all"])).sessions).toEqual([]);
}, 600_000);

test("a race shows each harness's diff, checks, time and cost side by side", async () => {
  const world = newWorld();
  await useModel(world, [{ shell: 'echo "made in $OMH_SESSION" >result.txt' }, { say: "Done." }]);
  world.write(join(world.home, "settings.toml"), `checks = ["grep -q s01 result.txt"]\n${SETTINGS}`);
  expect((await world.omh(["race", "claude,cdoex", "Go"])).code).toBe(2);
  expect((await world.json(["s"])).sessions).toEqual([]);

  const shown = await world.ok(["race", "claude,codex", "Write the result"]);
  expect(shown).toMatch(/claude \(s01\) +codex \(s02\)\nturn +finished +finished\n/);
  expect(shown).toMatch(/checks +passed +failed: grep -q s01 result.txt\ntime +\d.*s +\d.*s\n/);
  expect(shown).toMatch(/cost +<?\$\d\S+ +unknown\n/);
  expect(shown).toMatch(/\+made in s01 +│ \+made in s02/);
}, 600_000);
