import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { findRepo } from "../git/repo.ts";
import { type Adapter, loadAdapter } from "../harness/adapter.ts";
import { adapterNames } from "../harness/names.ts";
import { lastUsedSession, readRecord } from "../session/records.ts";
import { engineFor } from "../session/state.ts";
import { attempt, type Check, failure, skip } from "./check.ts";
import { engineDiskCheck } from "./disk.ts";
import { hostChecks } from "./host.ts";
import { sandboxChecks } from "./sandbox.ts";

const DEFAULT_HARNESS = "claude";

/** Without one of these there can be no sandbox, and trying would only repeat the failure. */
const NEEDED = ["repository", "adapter", "runtime", "first-commit", "settings", "catalogue"];

export interface Diagnosis {
  harness: string;
  checks: Check[];
}

/** The harness that this checkout used last. */
export function usualHarness(repo: Repo | undefined): string {
  const session = repo && lastUsedSession(repo);
  const last = session && readRecord(session)?.harness;
  return last && adapterNames().includes(last) ? last : DEFAULT_HARNESS;
}

export async function diagnose(
  cwd: string,
  named: string | undefined,
  { dryRun }: { dryRun: boolean },
  reporter: Reporter,
): Promise<Diagnosis> {
  const obstacles: Check[] = [];
  const obtain = <T>(name: string, get: () => T): T | undefined => {
    try {
      return get();
    } catch (error) {
      obstacles.push(failure(name, error));
      return undefined;
    }
  };
  // A name that is no harness is a usage error, and a broken adapter is a finding.
  if (named && !adapterNames().includes(named)) loadAdapter(named);
  const repo = obtain("repository", () => findRepo(cwd));
  const harness = named ?? usualHarness(repo);
  const adapter: Adapter | undefined = obtain("adapter", () => loadAdapter(harness));
  const checks = [...(await hostChecks(repo)), ...obstacles];

  const hasEngine = checks.some(({ name, status }) => name === "runtime" && status === "pass");
  if (hasEngine && !dryRun)
    checks.push(
      ...(await attempt("engine-disk", async () => engineDiskCheck(await engineFor(repo), reporter))),
    );

  const blocker = checks.find(({ name, status }) => status === "fail" && NEEDED.includes(name));
  if (!repo || !adapter || blocker || dryRun) {
    const why = blocker ? `not started until ${blocker.name} passes` : "a dry run starts none";
    return { harness, checks: [...checks, skip("sandbox", why)] };
  }
  const inside = await attempt("sandbox", () => sandboxChecks({ repo, adapter }, reporter));
  return { harness, checks: [...checks, ...inside] };
}
