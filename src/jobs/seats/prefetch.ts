import { existsSync, renameSync, statSync } from "node:fs";
import { digest } from "../../core/digest.ts";
import { OmhError } from "../../core/errors.ts";
import { listNames } from "../../core/files.ts";
import { removeTree } from "../../core/remove.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { lastLines } from "../../core/text.ts";
import { gitFields, usersRepo } from "../../git/run.ts";
import { withLock } from "../../home/lock.ts";
import { sessionsOf } from "../../home/sessions.ts";
import { call } from "../../sandbox/call.ts";
import { prefetchedIn } from "../../sandbox/plan/seat.ts";
import { guestOf, runInSandbox } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { withSandbox } from "../../session/launch/launch.ts";
import type { LaunchRequest } from "../../session/launch/request.ts";
import { readRecord } from "../../session/records.ts";
import { derive, worktreeProject } from "../../toolchain/project.ts";
import { leaveSeat } from "./leave.ts";

const DRAFT = "draft";
const LIMIT_SECONDS = 900;
const LISTS_DEPENDENCIES =
  /\t.*(lock|shrinkwrap|requirements|package\.json|\.(mod|sum|toml)$|Pipfile|setup\.)/;

/** Only downloads: no version-control tool follows a URL that a manifest names, and no package's script runs. */
const FETCH_ONLY = {
  GIT_ALLOW_PROTOCOL: "none",
  GOVCS: "*:off",
  GOTOOLCHAIN: "local",
  npm_config_ignore_scripts: "true",
  YARN_ENABLE_SCRIPTS: "false",
};

/** It gives the harness's image, which is built already, and no credential. The harness never starts. */
const NO_MODEL = { url: "http://127.0.0.1:9" };

async function nameFor({ session, input }: Sandbox, trunk: string): Promise<string> {
  const entries = await gitFields(usersRepo(session.repo), ["ls-tree", "-z", trunk]);
  const tools = input.toolchain.tools.map(({ key, version }) => [key, version]);
  return digest(JSON.stringify([tools, entries.filter((entry) => LISTS_DEPENDENCIES.test(entry))]));
}

async function download(sandbox: Sandbox): Promise<void> {
  const { session, input } = sandbox;
  const commands = derive(input.toolchain.definitions, worktreeProject(session.worktree), "setup");
  for (const command of commands) {
    const bounded = ["timeout", `${LIMIT_SECONDS}`, "bash", "-c", command];
    const { code, stdout, stderr } = await runInSandbox(sandbox, bounded, { env: FETCH_ONLY });
    if (code !== 0)
      throw new OmhError("program_failed", `${command} failed with status ${code}`, {
        evidence: lastLines(stderr || stdout, 5),
      });
  }
  await call(guestOf(sandbox), "publishPrefetched", {}, { timeoutMs: LIMIT_SECONDS * 1000 });
}

/** With them goes what a killed download left. The newest stays, since a seat may be copying it now. */
async function dropOlder(repo: Repo): Promise<void> {
  for (const session of sessionsOf(repo))
    if (readRecord(session)?.seat?.prefetches) await leaveSeat(session, undefined);
  await removeTree(prefetchedIn(repo, DRAFT));
  const sets = listNames(prefetchedIn(repo)).map((name) => prefetchedIn(repo, name));
  const newestFirst = sets.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
  for (const path of newestFirst.slice(1)) await removeTree(path);
}

/**
 * Downloads trunk's dependencies, once for each state of its lockfiles, and returns the name of that set. Neither
 * an agent nor the code under review has any part in it, and sessions' own cache is not used: their agents write that.
 */
export async function prefetch(
  { repo, harness }: Pick<LaunchRequest, "repo" | "harness">,
  planned: Sandbox,
  trunk: string,
  reporter: Reporter,
): Promise<string | undefined> {
  const { toolchain, profile } = planned.input;
  if (toolchain.stacks.length === 0 || toolchain.setup.length === 0 || profile.settings.network === "none")
    return undefined;
  const name = await nameFor(planned, trunk);
  const isThere = () => existsSync(prefetchedIn(repo, name));
  const fill = async () => {
    if (isThere()) return;
    await dropOlder(repo);
    const seat = { fork: false, prefetched: DRAFT, prefetches: true } as const;
    await withSandbox(
      { repo, harness, base: trunk, purpose: { kind: "prefetch", standIn: NO_MODEL, seat } },
      reporter,
      ({ sandbox }) => reporter.progress("Fetching dependencies for reviews", () => download(sandbox)),
    );
    renameSync(prefetchedIn(repo, DRAFT), prefetchedIn(repo, name));
  };
  if (!isThere()) await withLock(`prefetch-${repo.key}`, fill, { waitMs: LIMIT_SECONDS * 2000 });
  return name;
}
