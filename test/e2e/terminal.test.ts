import { createHash, randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { pauseContainer } from "../../src/engine/containers.ts";
import { testEngine } from "../support/teardown.ts";
import { Terminal } from "../support/terminal.ts";
import { BIN, newWorld } from "../support/world.ts";

const PROMPT = /:\/work[#$] ?$/;
const CLIENTS = "pgrep -fc '^socat .*/omh/sock/' || true";
/** dtach keeps a socket executable while it has a client. */
const UNTIL_UNWATCHED = "while [[ $(find /omh/sock -type s -perm -u+x) ]]; do sleep 0.05; done";

test("size, locale, Ctrl-C and the exit code are as on the host", async () => {
  const world = newWorld();
  const env = { TERM: "screen-256color", COLORTERM: "truecolor", LANG: "de_DE.UTF-8", TZ: "Asia/Tokyo" };
  const terminal = world.terminal(["shell"], { cols: 91, rows: 27, env });
  await terminal.waitFor(PROMPT);
  terminal.type("x=äö; echo $(stty size) $TERM $COLORTERM $LANG ${#x} $(date +%Z)\r");
  await terminal.waitFor("27 91 screen-256color truecolor de_DE.UTF-8 2 JST");
  terminal.resize(120, 33);
  terminal.type("until [ \"$(stty size)\" = '33 120' ]; do sleep 0.05; done; echo re''sized; sleep 600\r");
  await terminal.waitFor("resized");
  await expect.poll(() => world.sh("pgrep -fc '^sleep 600' || true")).toBe("1\n");
  terminal.type("\x03");
  await terminal.waitFor(PROMPT);
  terminal.type("exit 7\r");
  expect(await terminal.exited).toBe(7);
  expect(terminal.raw).not.toMatch(/dtach|EOF|\[H|setlocale/);
});

test("a rejoin keeps Ctrl-C and the exit code, wakes a paused sandbox, and follows no link that the agent leaves at its socket", async () => {
  const world = newWorld();
  await world.sh("until test -S /omh/direct/socket; do sleep 0.05; done");
  const script =
    "trap 'exit 9' INT; echo in $OMH_SESSION by $(pgrep -fc 'enter /omh/direc[t]$'); while :; do sleep 0.05; done";
  const interrupted = async (shown: RegExp) => {
    const terminal = world.terminal(["s01", "shell", "-c", script]);
    await terminal.waitFor(shown);
    terminal.type("\x03");
    return terminal.exited;
  };
  expect(await interrupted(/in s01 by [1-9]/)).toBe(9);

  await pauseContainer(await testEngine(), (await world.json(["s"])).sessions[0].container);
  expect(await interrupted(/in s01 by/)).toBe(9);

  await world.sh("until test -S /omh/direct/socket; do sleep 0.05; done", ["--new"]);
  const [key] = readdirSync(`${world.home}/run`);
  const [, { uid }] = (await world.json(["s"])).sessions;
  await world.sh(`ln -sf ${world.home}/run/${key}/s02-${uid}/direct/socket /omh/direct/socket`, ["s01"]);
  expect(await interrupted(/in s01 by 0/)).toBe(9);
});

test("every byte of a large paste arrives, and a bare line feed stays one", async () => {
  const world = newWorld();
  const controls = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code)).join("");
  const paste = controls + randomBytes(60_000).toString("hex");
  const script = `stty raw -echo; echo ready; head -c ${paste.length} | sha256sum; printf 'a\\nb'`;
  const terminal = world.terminal(["shell", "-c", script]);
  await terminal.waitFor("ready");
  terminal.type(paste);
  expect(await terminal.exited).toBe(0);
  expect(terminal.raw).toContain(createHash("sha256").update(paste).digest("hex"));
  expect(terminal.raw).toMatch(/a\nb$/);
});

test("a closed or killed terminal leaves the program running and no client behind", async () => {
  const world = newWorld();
  const first = world.terminal(["shell"]);
  await first.waitFor(PROMPT);
  first.type("kept=42; echo is-$((kept + 1))\r");
  await first.waitFor("is-43");
  expect(await world.sh(CLIENTS)).toBe("1\n");
  await first.close("SIGKILL");
  await expect.poll(() => world.sh(CLIENTS)).toBe("0\n");
  await world.sh(UNTIL_UNWATCHED);

  const second = world.terminal(["shell"]);
  await second.waitFor(PROMPT);
  second.type("echo is-$((kept * 2))\r");
  await second.waitFor("is-84");
  const other = world.terminal(["shell"]);
  await other.waitFor(PROMPT);
  other.type("echo [$kept]\r");
  await other.waitFor("[]");
  expect(await Promise.all([second.close(), other.close()])).toEqual([129, 129]);
  await expect.poll(() => world.sh(CLIENTS)).toBe("0\n");
});

test("a program that is slow to react still redraws for a rejoin, and ends up at the right size", async () => {
  const world = newWorld();
  const first = world.terminal(["shell"]);
  await first.waitFor(PROMPT);
  first.type("echo $$ >/tmp/pid; echo no''ted\r");
  await first.waitFor(/noted\n.*:\/work[#$] ?$/);
  await first.close();
  // Its supervisor would wake it.
  await world.sh(`${UNTIL_UNWATCHED}; pkill -STOP -x supervise; kill -STOP $(</tmp/pid)`);

  const second = world.terminal(["shell"]);
  await world.sh(`until [[ $(stty size </proc/$(</tmp/pid)/fd/0) == "30 99" ]]; do sleep 0.05; done
    sleep 1; pkill -CONT -x supervise`);
  await second.waitFor(PROMPT);
  second.type("until [ \"$(stty size)\" = '30 100' ]; do sleep 0.05; done; echo re''stored\r");
  await second.waitFor("restored");
});

test.each(["TERM", "KILL"])("the terminal is restored when omh gets SIG%s", async (signal) => {
  const world = newWorld();
  const program = String.raw`printf '\e[?1049h\e[?1000h\e[?2004hfull screen'; sleep 600`;
  const script = `sh -c 'echo $$ > ../pid; exec "$@"' sh "$@"
    until stty -a | grep -q ' icanon .* echo '; do sleep 0.05; done; echo cooked; sleep 600`;
  const command = ["-c", script, "sh", process.execPath, BIN, "shell", "-c", program];
  const terminal = new Terminal("sh", command, { cwd: world.repo, env: world.env });
  await terminal.waitFor("full screen");
  expect(terminal.emulator.buffer.active.type).toBe("alternate");
  process.kill(Number(readFileSync(`${world.dir}/pid`, "utf8")), `SIG${signal}`);
  await terminal.waitFor("cooked");
  expect(terminal.emulator.buffer.active.type).toBe("normal");
  expect(terminal.emulator.modes).toMatchObject({ mouseTrackingMode: "none", bracketedPasteMode: false });
  await terminal.close("SIGKILL");
  await world.sh(UNTIL_UNWATCHED);

  const rejoined = world.terminal(["shell"]);
  await expect.poll(() => rejoined.emulator.modes.mouseTrackingMode).toBe("vt200");
  expect(rejoined.emulator.buffer.active.type).toBe("alternate");
});

test("a program that suspends itself goes on, and persistence = none ends it with its terminal", async () => {
  const world = newWorld();
  await world.ok(["repo", "set", "persistence", "none"]);
  const terminal = world.terminal(["shell", "-c", "kill -STOP $$; echo resumed; sleep 600"]);
  await terminal.waitFor("resumed");
  await terminal.close();
  await expect.poll(() => world.sh("pgrep -c dtach || true")).toBe("0\n");
});
