import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { isAlive } from "../../src/core/processes.ts";
import { withLock } from "../../src/home/lock.ts";

const directory = mkdtempSync(join(tmpdir(), "omh-lock-"));
const outfile = join(directory, "lock.mjs");
buildSync({ entryPoints: ["src/home/lock.ts"], bundle: true, platform: "node", format: "esm", outfile });
afterAll(() => rmSync(directory, { recursive: true }));

/** Another process, in a group of its own, that runs `body` under the lock. */
function underLock(name: string, body: string) {
  const script = `import { withLock } from "./lock.mjs"; import fs from "node:fs"; import cp from "node:child_process";
    await withLock("${name}", async () => { ${body} }, { directory: ".", onWait: () => console.log("waiting") });`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], {
    cwd: directory,
    detached: true,
  });
  onTestFinished(() => void (isAlive(-child.pid!) && process.kill(-child.pid!, "SIGKILL")));
  return { child, spoke: once(child.stdout, "data"), exited: once(child, "exit") };
}

async function holder(name: string, first = "") {
  const { child, spoke, exited } = underLock(
    name,
    `${first}; console.log("held"); await new Promise((done) => setTimeout(done, 1e6))`,
  );
  await spoke;
  return { child, kill: () => child.kill("SIGKILL") && exited };
}

const tryLock = (name: string) => withLock(name, async () => "taken", { directory, waitMs: -1 });
const lastBeat = (name: string, at: Date) => utimesSync(join(directory, `${name}.lock`), at, at);
const silence = (name: string) => lastBeat(name, new Date(0));
/** However long this test takes. */
const keepFresh = (name: string) => lastBeat(name, new Date(Date.now() + 3_600_000));

test("a killed holder's lock is taken at once, and by one waiter at a time", async () => {
  const { child, kill } = await holder("killed");
  await expect(tryLock("killed")).rejects.toThrow(`(process ${child.pid}) is still working on killed`);
  await kill();
  expect(await tryLock("killed")).toBe("taken");

  const again = await holder("killed");
  writeFileSync(join(directory, "count"), "");
  const add = `const seen = fs.readFileSync("count"); await new Promise((done) => setTimeout(done, 30));
    fs.writeFileSync("count", seen + "x")`;
  const waiters = Array.from({ length: 6 }, () => underLock("killed", add));
  await Promise.all(waiters.map(({ spoke }) => spoke));
  await again.kill();
  await Promise.all(waiters.map(({ exited }) => exited));
  expect(readFileSync(join(directory, "count"), "utf8")).toBe("xxxxxx");
  expect(readdirSync(directory).filter((name) => name.startsWith("killed"))).toEqual([]);
});

test("a holder that may live on elsewhere, or whose program still runs, keeps it until it is silent", async () => {
  await (await holder("elsewhere")).kill();
  const [entry] = readdirSync(join(directory, "elsewhere.lock"));
  const inContainer = entry.replace(/-[0-9a-f]{12}-/, "-000000000000-");
  renameSync(join(directory, "elsewhere.lock", entry), join(directory, "elsewhere.lock", inContainer));
  await (await holder("orphan", 'cp.spawn("sleep", ["100"])')).kill();
  for (const name of ["elsewhere", "orphan"]) {
    keepFresh(name);
    await expect(tryLock(name)).rejects.toThrow("is still working");
    silence(name);
    expect(await tryLock(name)).toBe("taken");
  }
});

test("an empty lock, as a holder that was killed while letting go leaves, is free at once", async () => {
  mkdirSync(join(directory, "nameless.lock"));
  expect(await tryLock("nameless")).toBe("taken");
});

// Only Linux says that a process is the one that took the lock, and that it is suspended.
test.runIf(process.platform === "linux")(
  "a silent holder that lives keeps it, and is named if suspended",
  async () => {
    const { child } = await holder("silent");
    silence("silent");
    await expect(tryLock("silent")).rejects.toThrow("is still working");
    child.kill("SIGSTOP");
    silence("silent");
    await expect(withLock("silent", async () => {}, { directory })).rejects.toThrow("was suspended");
  },
);
