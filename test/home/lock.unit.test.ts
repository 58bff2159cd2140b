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
import { pidExists } from "../../src/core/processes.ts";
import { isHeld, withLock } from "../../src/home/lock.ts";
import { on, PLATFORMS } from "../support/on-platform.ts";
import { failure } from "../support/refusals.ts";

const directory = mkdtempSync(join(tmpdir(), "omh-lock-"));
const outfile = join(directory, "lock.mjs");
const contents = 'export * from "./src/home/lock.ts"; export * from "./src/core/context.ts"';
buildSync({ stdin: { contents, resolveDir: "." }, bundle: true, platform: "node", format: "esm", outfile });
afterAll(() => rmSync(directory, { recursive: true }));

/** Another process, in a group of its own, that runs `body` under the lock. */
function underLock(name: string, body: string, platform = process.platform) {
  const script = `import * as omh from "./lock.mjs"; import fs from "node:fs"; import cp from "node:child_process";
    await omh.withContext({ ...omh.PROCESS_CONTEXT, platform: "${platform}" }, () =>
      omh.withLock("${name}", async () => { ${body} }, { directory: ".", onWait: () => console.log("waiting") }));`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], {
    cwd: directory,
    detached: true,
  });
  onTestFinished(() => void (pidExists(-child.pid!) && process.kill(-child.pid!, "SIGKILL")));
  return { child, spoke: once(child.stdout, "data"), exited: once(child, "exit") };
}

async function holder(name: string, first = "", platform = process.platform) {
  const { child, spoke, exited } = underLock(
    name,
    `${first}; console.log("held"); await new Promise((done) => setTimeout(done, 1e6))`,
    platform,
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

test("a killed holder whose git is out of sight keeps it until it is silent", async () => {
  const { child, spoke, exited } = underLock(
    "outer",
    `await omh.withContext({ ...omh.PROCESS_CONTEXT, lacksTerminal: true }, () =>
      omh.withLock("detaching", () => new Promise(() => { console.log("held"); setTimeout(() => {}, 1e6) }), { directory: "." }))`,
  );
  await spoke;
  child.kill("SIGKILL");
  await exited;
  keepFresh("detaching");
  await expect(tryLock("detaching")).rejects.toThrow(failure("busy"));
  silence("detaching");
  expect(await tryLock("detaching")).toBe("taken");
});

test("a holder that may live on elsewhere, or whose program still runs, keeps it until it is silent", async () => {
  await (await holder("elsewhere")).kill();
  const [entry] = readdirSync(join(directory, "elsewhere.lock"));
  const inContainer = entry.replace(/ \S+ (\S+)$/, " 1 $1");
  renameSync(join(directory, "elsewhere.lock", entry), join(directory, "elsewhere.lock", inContainer));
  await (await holder("orphan", 'cp.spawn("sleep", ["100"])')).kill();
  for (const name of ["elsewhere", "orphan"]) {
    keepFresh(name);
    await expect(tryLock(name)).rejects.toThrow(failure("busy", "is still working"));
    silence(name);
    expect(await tryLock(name)).toBe("taken");
  }
});

test("an empty lock, as a holder that was killed while letting go leaves, is free at once", async () => {
  mkdirSync(join(directory, "nameless.lock"));
  expect(await tryLock("nameless")).toBe("taken");
});

test.for(PLATFORMS)("on %s, a silent holder that lives keeps it, and is named if suspended", (platform) =>
  on(platform, async () => {
    const { child, kill } = await holder(platform, "", platform);
    silence(platform);
    await expect(tryLock(platform)).rejects.toThrow(failure("busy", "is still working"));
    child.kill("SIGSTOP");
    silence(platform);
    await expect(withLock(platform, async () => {}, { directory })).rejects.toThrow(
      failure("busy", "was suspended"),
    );
    expect(isHeld(join(directory, `${platform}.lock`))).toBe(true);
    await kill();
    keepFresh(platform);
    expect(await tryLock(platform)).toBe("taken");
  }),
);

test("a holder of format 1 keeps it until it is silent", async () => {
  mkdirSync(join(directory, "old.lock", `${process.pid}-1234-0123456789ab-made-up`), { recursive: true });
  keepFresh("old");
  await expect(tryLock("old")).rejects.toThrow(`(process ${process.pid}) is still working`);
  silence("old");
  expect(await tryLock("old")).toBe("taken");
});
