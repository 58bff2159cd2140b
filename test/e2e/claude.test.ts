import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../../src/guest/model/server.ts";
import { newWorld } from "../support/world.ts";

const KEY = "sk-ant-api03-made-up-for-this-test-0123456789";

test("Claude Code's own screen: prompt, commit, terminal closed, rejoin, harvest", async () => {
  const world = newWorld();
  const model = await startModel(
    [
      {
        say: "Writing the first file.",
        shell: "echo one > one.txt && git add . && git commit -qm 'Add one'",
      },
      { say: "Waiting for the terminal to close.", shell: "until test -e /tmp/closed; do sleep 0.05; done" },
      { shell: "echo two > two.txt && git add . && git commit -qm 'Add two'" },
      { say: "Both files are committed." },
    ],
    {},
  );
  onTestFinished(model.close);
  Object.assign(world.env, { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: KEY });
  await world.ok(["claude", "--version"]);

  const first = world.terminal(["claude"]);
  await first.waitFor("bypass permissions on");
  first.type("Add two files");
  await first.waitFor("Add two files");
  first.type("\r");
  await first.waitFor("Waiting for the terminal to close.");
  await first.close();
  expect(await world.sh("touch /tmp/closed; git log -1 --format=%s HEAD~0 -- one.txt")).toBe("Add one\n");
  await expect.poll(() => world.sh("git log -1 --format=%s")).toBe("Add two\n");

  const second = world.terminal(["claude"], { cols: 110 });
  await second.waitFor("Both files are committed.");
  await second.waitFor("bypass permissions on");
  expect(second.emulator.modes.bracketedPasteMode).toBe(true);
  expect(await world.sh("pgrep -xc claude; pgrep -xc dtach; pgrep -fc '^socat .*/omh/sock/'")).toBe(
    "1\n1\n1\n",
  );
  second.type("/exit");
  await second.waitFor("/exit");
  second.type("\r");
  expect(await second.exited).toBe(0);

  await world.ok(["s", "commit", "--keep"]);
  expect(world.git(["log", "--format=%an: %s", "main..omh/s01"])).toBe(
    "Ada User: Add two\nAda User: Add one",
  );
  expect(world.git(["ls-tree", "-r", "--name-only", "omh/s01"])).toBe("README.md\none.txt\ntwo.txt");
}, 600_000);
