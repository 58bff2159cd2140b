import { spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { withContext } from "../../src/core/context.ts";
import { silentReporter } from "../../src/core/reporter.ts";
import { daemonStatus, restartDaemon, startDaemon, stopDaemon } from "../../src/daemon/control.ts";
import { installService, uninstallService } from "../../src/daemon/service/install.ts";
import { serviceOfHome } from "../../src/daemon/service/installed.ts";
import { systemdService } from "../../src/daemon/service/systemd.ts";
import { findRepo } from "../../src/git/repo.ts";
import { openStore } from "../../src/jobs/store/database.ts";
import { standInPrograms } from "../support/host-programs.ts";
import { findProgram, installFromDebian } from "../support/programs.ts";
import { newWorld } from "../support/world.ts";

// The daemon runs on this machine, whichever system's service starts it.
vi.mock("../../src/core/processes.ts", async (original) => {
  const { PROCESS_CONTEXT, withContext } = await import("../../src/core/context.ts");
  const processes: any = await original();
  const here = (name: string) => (identity: string) =>
    withContext(PROCESS_CONTEXT, () => processes[name](identity));
  return { ...processes, isAlive: here("isAlive"), stateOf: here("stateOf") };
});

const AWKWARD = `R&D 100%h <it's> "$HOME" \${HOME} \\n`;
const TOKEN = "ghp_made0up0for0a0test";

/** An ordinary user, whoever runs the tests, so that no file goes to the system's folders. */
async function userOn(platform: NodeJS.Platform) {
  if (!findProgram("python3")) await installFromDebian("python3");
  const world = newWorld();
  const uid = vi.spyOn(process, "getuid").mockReturnValue(501);
  const programs = standInPrograms(join(world.dir, "bin"));
  const home = join(world.dir, AWKWARD);
  const env = { ...world.env, PATH: programs.PATH, OMH_HOME: home, GH_TOKEN: TOKEN };
  const as = <T>(work: () => T) => withContext({ cwd: world.repo, env, platform }, work);
  const store = await as(() => openStore());
  onTestFinished(async () => {
    await as(() => uninstallService({ dryRun: false }));
    await as(() => stopDaemon(store));
    uid.mockRestore();
  });
  const said: string[] = [];
  const reporter = { ...silentReporter, warn: (text: string) => said.push(text) };
  const install = (flags: string[] = [], dryRun = false) =>
    as(() => installService(store, flags, { dryRun }, reporter));
  return { world, programs, home, as, store, said, install, status: () => as(() => daemonStatus(store)) };
}

describe.each([
  ["linux", "systemd"],
  ["darwin", "launchd"],
] as const)("on %s", (platform, manager) => {
  test("the service takes over from a daemon, and start, stop and restart go through it", async () => {
    const { home, as, store, said, install, status } = await userOn(platform);
    const plain = await as(() => startDaemon(store, ["--workers=3"]));
    const { file, pid, name } = await install();
    expect(pid).not.toBe(plain.pid);
    expect(status()).toMatchObject({
      pid,
      args: ["--workers=3"],
      service: { manager, file },
      warning: undefined,
    });
    expect(readFileSync(file, "utf8")).not.toContain(TOKEN);
    expect(said).toEqual([expect.stringContaining("does not get GH_TOKEN")]);

    const secrets = join(home, "daemon.env");
    expect(statSync(secrets).mode & 0o777).toBe(0o600);
    appendFileSync(secrets, `GH_TOKEN=${TOKEN}\n`);
    await expect(as(() => restartDaemon(store, ["--workers=4"], false))).rejects.toThrow("flags of its own");
    expect(status().pid).toBe(pid);
    const restarted = await as(() => restartDaemon(store, [], false));
    expect(restarted).toMatchObject({ started: true, service: name });
    expect(restarted.pid).not.toBe(pid);

    await install(["--workers=4"]);
    expect(status().args).toEqual(["--workers=4"]);
    expect(said).toHaveLength(1);
    await as(() => stopDaemon(store));
    expect(status().running).toBe(false);
    rmSync(secrets);
    expect(await as(() => startDaemon(store, []))).toMatchObject({ started: true, service: name });

    await as(() => uninstallService({ dryRun: false }));
    expect(existsSync(file)).toBe(false);
    expect(status()).toMatchObject({ running: false, service: undefined });
  });

  test("a dry run, a manager that does not answer and a file of the user's own change nothing", async () => {
    const { world, programs, as, install } = await userOn(platform);
    const { file } = as(serviceOfHome);
    expect(await install([], true)).toMatchObject({ installed: false, file });
    expect(programs.calls()).toEqual([]);
    programs.set("absent");
    await expect(install()).rejects.toMatchObject({ remedy: expect.stringContaining("omh daemon start") });
    await expect(install(["--repo=/a\nExecStartPre=/b"])).rejects.toThrow("cannot hold");
    expect(existsSync(file)).toBe(false);

    world.write(file, "mine");
    await expect(install()).rejects.toThrow("will not replace it");
    expect(await as(() => uninstallService({ dryRun: false }))).toBeUndefined();
    expect(readFileSync(file, "utf8")).toBe("mine");
  });
});

test("a service for one checkout starts after that has moved", async () => {
  const { world, as, store, install, status } = await userOn("linux");
  const { args } = await world.json(["--dry-run", "daemon", "start", "--repo", "."]);
  await install(args);
  renameSync(world.repo, `${world.repo} moved`);
  await as(() => restartDaemon(store, [], false)).finally(() =>
    renameSync(`${world.repo} moved`, world.repo),
  );
  expect(status().scope?.repos).toEqual([findRepo(world.repo).key]);
});

test("the service runs the Node on PATH, and omh says when that has gone", async () => {
  const { world, as, store, install, status } = await userOn("linux");
  const link = join(world.dir, "bin/node");
  symlinkSync(process.execPath, link);
  const { text, pid } = await install();
  expect(text).toContain(link);
  rmSync(link);
  await expect(as(() => restartDaemon(store, [], false))).rejects.toThrow(`${link}, which is gone`);
  expect(status()).toMatchObject({ pid, warning: expect.stringContaining("omh daemon install") });
});

test.each([0, 501])("systemd itself reads the unit of uid %d as it was meant", async (uid) => {
  if (!findProgram("systemd-analyze")) await installFromDebian("systemd");
  const world = newWorld();
  const path = join(world.dir, "omh.service");
  const program = { command: [`/${AWKWARD}/node`, "run"], variables: { OMH_HOME: `/${AWKWARD}` } };
  world.write(path, systemdService("omh", uid).fileText(program), 0o644);
  const verify = (SYSTEMD_LOG_LEVEL: string) =>
    spawnSync("systemd-analyze", ["verify", uid === 0 ? "--system" : "--user", path], {
      env: { ...world.env, XDG_RUNTIME_DIR: world.dir, SYSTEMD_LOG_LEVEL },
      encoding: "utf8",
    });
  const { status, stderr } = verify("warning");
  expect([status, stderr]).toEqual([0, expect.not.stringContaining("omh.service")]);
  // At this level it prints the unit as it has understood it.
  const { stdout } = verify("debug");
  expect(stdout).toContain(`Environment: OMH_HOME=/${AWKWARD}\n`);
  expect(stdout).toMatch(/Command Line: .*R&D 100%h <it's>/);
});
