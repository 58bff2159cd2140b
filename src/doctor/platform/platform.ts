import { randomUUID } from "node:crypto";
import { ignored } from "../../core/debug.ts";
import { unlessThrown } from "../../core/errors.ts";
import { makeDirectory } from "../../core/files.ts";
import { removeTree } from "../../core/remove.ts";
import type { Reporter } from "../../core/reporter.ts";
import { describeEngine } from "../../engine/describe.ts";
import { connectEngine } from "../../engine/discovery.ts";
import type { Engine } from "../../engine/engine.ts";
import { ensureImage } from "../../engine/images/ensure.ts";
import { findRepo } from "../../git/repo.ts";
import { inHome } from "../../home/layout.ts";
import { requireSharedHome } from "../../init/share.ts";
import { loadProfile, loadSettings } from "../../profile/profile.ts";
import { defaultSettings } from "../../profile/settings.ts";
import type { Settings } from "../../profile/settings-schema.ts";
import { BASE_LAYER } from "../../sandbox/plan/layers.ts";
import { chosenRuntime } from "../../sandbox/plan/runtime.ts";
import { attempt, type Check, fail, failure, pass, skip } from "../check.ts";
import { withProbeContainer } from "../container.ts";
import { engineDiskCheck, homeDiskCheck } from "../disk.ts";
import { gitVersionCheck } from "../host.ts";
import { anonymous } from "./anonymous.ts";
import { describeMachine, fileSystemCheck, keychainCheck, programsCheck, sqliteCheck } from "./machine.ts";
import { remountChecks, type WithMounts } from "./remount.ts";
import { runInTurn, seconds } from "./run.ts";
import { sessionChecks } from "./session.ts";
import { layOutShare, shareProbes } from "./share.ts";

/** As long as `omh allow` waits for the gateway to see a change. */
const SHARE_PATIENCE_MS = 10_000;

export interface PlatformReport {
  facts: Record<string, string>;
  checks: Check[];
}

interface SelfTest extends PlatformReport {
  /** Undefined if the profile cannot be read. */
  settings: Settings | undefined;
  reporter: Reporter;
}

/** A parser's error can quote a line that holds a secret, so it stays out of the report. */
function readSettings(cwd: string): Settings | undefined {
  try {
    loadProfile(undefined);
    return loadSettings(unlessThrown(() => findRepo(cwd)));
  } catch (error) {
    return ignored(error);
  }
}

async function reachEngine({ settings, facts, checks }: SelfTest): Promise<Engine | undefined> {
  const start = performance.now();
  try {
    const engine = await connectEngine(settings?.runtime ?? "auto");
    Object.assign(facts, await describeEngine(engine));
    checks.push(pass("engine", `it answered after ${seconds(performance.now() - start)}`));
    return engine;
  } catch (error) {
    checks.push(failure("engine", error));
    return undefined;
  }
}

async function containerChecks(engine: Engine, folder: string, test: SelfTest): Promise<Check[]> {
  const { settings, reporter } = test;
  const recipe = { root: { kind: "debian" as const }, layers: [BASE_LAYER] };
  const { tag: image } = await ensureImage(engine, recipe, { reporter, caFile: settings?.ca_cert });
  const runtime = settings && chosenRuntime(settings);
  const withMounts: WithMounts = (mounts, work) =>
    withProbeContainer(engine, { image, mounts, runtime }, reporter, work);
  const shareChecks = () =>
    withMounts(layOutShare(folder), (sh) =>
      runInTurn(shareProbes({ folder, sh, patienceMs: SHARE_PATIENCE_MS })),
    );
  const inSession = async () =>
    settings
      ? sessionChecks(engine, settings, reporter)
      : [skip("sandbox", "not started until settings passes")];

  return reporter.progress("Testing the engine", async () => {
    const disk = await attempt("engine-disk", () => engineDiskCheck(engine, reporter));
    const shared = await attempt("share", async () => {
      await requireSharedHome(engine, image);
      return pass("share", "a container reads and writes omh's home");
    });
    if (shared[0]?.status === "fail")
      return [...disk, ...shared, skip("sandbox", "not started until share passes")];
    const mounted = await attempt("mounts", shareChecks);
    const launched = await attempt("sandbox", inSession);
    // These need a moment in which nothing is mounted.
    const remounted = await attempt("stale-files", () => remountChecks(folder, withMounts));
    return [...disk, ...shared, ...mounted, ...remounted, ...launched];
  });
}

/** The rows that write, all in one folder of omh's home. */
function writingChecks(engine: Engine | undefined, test: SelfTest): Promise<void> {
  const folder = inHome.temporary(`probe-${randomUUID()}.${process.pid}.tmp`);
  const run = async () => {
    makeDirectory(folder);
    const rows = await Promise.all([
      attempt("home", () => fileSystemCheck(folder)),
      attempt("sqlite", () => sqliteCheck(folder)),
      attempt("keychain", keychainCheck),
      attempt("image", () =>
        engine ? containerChecks(engine, folder, test) : skip("sandbox", "not started until engine passes"),
      ),
    ]);
    test.checks.push(...rows.flat());
  };
  return test.reporter.tidying(run, () => removeTree(folder));
}

/** Tries what omh assumes about this machine and its engine. The report can be made public as it is. */
export async function testPlatform(
  cwd: string,
  { dryRun }: { dryRun: boolean },
  given: Reporter,
): Promise<PlatformReport> {
  const settings = readSettings(cwd);
  // These reach the terminal beside the report, and may be copied with it.
  const reporter: Reporter = {
    ...given,
    notice: (text) => given.notice(anonymous(text)),
    warn: (text) => given.warn(anonymous(text)),
  };
  const test: SelfTest = { settings, reporter, facts: describeMachine(), checks: [] };
  const { facts, checks } = test;
  const rows = await Promise.all([
    settings
      ? pass("settings", "they can be read")
      : fail("settings", "they cannot be read\nSee why: omh doctor"),
    attempt("git", gitVersionCheck),
    attempt("programs", programsCheck),
    attempt("disk", homeDiskCheck),
  ]);
  checks.push(...rows.flat());
  const engine = await reachEngine(test);
  facts.sandbox_runtime = (settings ?? defaultSettings()).sandbox_runtime;
  if (dryRun) checks.push(skip("sandbox", "a dry run writes nothing, and starts no container"));
  else await writingChecks(engine, test).catch((error) => checks.push(failure("home", error)));
  return {
    facts: Object.fromEntries(Object.entries(facts).map(([name, value]) => [name, anonymous(value)])),
    checks: checks.map((check) => ({ ...check, detail: anonymous(check.detail) })),
  };
}
