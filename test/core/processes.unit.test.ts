import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bootId, identityOf, isAlive, isFromEarlierBoot, stateOf } from "../../src/core/processes.ts";
import { on, PLATFORMS } from "../support/on-platform.ts";

function sleeper(script = "exec sleep 100") {
  const child = spawn("sh", ["-c", script]);
  onTestFinished(() => void child.kill("SIGKILL"));
  return child;
}

/** An environment in which `program` is this script. */
function withProgram(program: string, script: string) {
  const folder = mkdtempSync(join(tmpdir(), "omh-programs-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, program), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return { PATH: folder };
}

const withWord = (identity: string, at: number, word: string) => identity.split(" ").with(at, word).join(" ");

test.for(PLATFORMS)("on %s, a process is running, then suspended, then gone", async (platform) => {
  const child = sleeper();
  const identity = on(platform, () => identityOf(child.pid!));
  const state = () => on(platform, () => stateOf(identity));
  expect(state()).toBe("running");
  child.kill("SIGSTOP");
  await expect.poll(state).toBe("suspended");
  expect(on(platform, () => isAlive(identity))).toBe(true);
  child.kill("SIGKILL");
  await once(child, "exit");
  expect(state()).toBe("gone");
});

test.for(PLATFORMS)("on %s, one that has ended is gone before its parent has heard", async (platform) => {
  const [line] = await once(sleeper("sleep 100 & echo $!; exec sleep 100").stdout, "data");
  const identity = on(platform, () => identityOf(Number(line)));
  process.kill(Number(line), "SIGKILL");
  await expect.poll(() => on(platform, () => stateOf(identity))).toBe("gone");
});

test.for(PLATFORMS)("on %s, the pid alone does not make it the same process", (platform) =>
  on(platform, () => {
    const identity = identityOf(process.pid);
    expect(stateOf(withWord(identity, 1, "1"))).toBe("gone");
    expect(stateOf(withWord(identity, 3, "container"))).toBe("elsewhere");
    expect(["nobody", "", "0", "-1"].filter(isAlive)).toEqual([]);
  }),
);

test.for(PLATFORMS)("on %s, what format 1 stored of a live process is recognised", (platform) =>
  on(platform, () => {
    const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
    const started = `${execFileSync("ps", ["-o", "lstart=", "-p", `${process.pid}`], { env })}`;
    const [, ticks, boot] = identityOf(process.pid).split(" ");
    const owner = [process.pid, platform === "linux" ? ticks : started.replace(/\W/g, ""), boot].join(" ");
    expect([owner, `${process.pid}`, withWord(owner, 1, "MonJan10000002001")].map(stateOf)).toEqual([
      "running",
      "running",
      "gone",
    ]);
  }),
);

test("macOS's ps is understood, and one that fails never makes a process dead", () => {
  const identity = `${process.pid} ${Date.UTC(2026, 2, 4, 9, 30, 1)}  darwin`;
  const stateIf = (script: string) => on("darwin", () => stateOf(identity), withProgram("ps", script));
  expect(stateIf('echo "T+   Wed Mar  4 09:30:00 2026    "')).toBe("suspended");
  expect(stateIf('echo "Ss   Wed Mar  4 09:31:00 2026    "')).toBe("gone");
  expect(stateIf("exit 1")).toBe("running");
});

// The boot is asked for once for each platform, so each of these has a platform of its own.
test("outside Linux the boot comes from sysctl, and without one no restart is assumed", () => {
  const look = () => [bootId(), ["1 2 THIS", "1 2 EARLIER", "1 2 "].map(isFromEarlierBoot)];
  expect(on("freebsd", look, withProgram("sysctl", "echo THIS"))).toEqual(["THIS", [false, true, false]]);
  expect(on("openbsd", look, withProgram("sysctl", "exit 1"))).toEqual(["", [false, false, false]]);
});
