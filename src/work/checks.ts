import { stripVTControlCharacters } from "node:util";
import { isOmhError, OmhError } from "../core/errors.ts";
import { GUEST } from "../core/paths.ts";
import type { Reporter } from "../core/reporter.ts";
import { lastLines } from "../core/text.ts";
import { nulSeparated } from "../git/raw.ts";
import { call } from "../sandbox/call.ts";
import { guestOf } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { startSandbox } from "../session/launch/launch.ts";
import { detectToolchain } from "../toolchain/toolchain.ts";
import { giveObjects } from "../workspace/history/given.ts";
import { type Capture, survey, surveyFilesAlone, withFiles } from "./capture/capture.ts";
import type { WorkContext } from "./capture/context.ts";
import { noteOutput } from "./capture/setup-output.ts";
import { recordChecks } from "./last-checks.ts";
import type { Landing } from "./proposal.ts";

export class ChecksFailed extends OmhError {}

const SKIP = "To land the work without the checks, add --no-verify.";

const COPY = "/tmp/omh-check";

/** A commit that the sandbox has been given, and the raw paths whose files in /work are not as it has them. */
interface Copy {
  commit: string;
  passedOver: string[];
}

/** Runs `work` with a copy of /work at that commit. */
async function withCopy(
  { secrets }: Pick<WorkContext, "secrets">,
  sandbox: Sandbox,
  { commit, passedOver }: Copy,
  work: () => Promise<void>,
): Promise<void> {
  const guest = guestOf(sandbox);
  const failure = (stderr: string) =>
    new OmhError(
      "sandbox_failed",
      "the checks need a copy of the files that would land, and it could not be made",
      {
        evidence: secrets.redact(stderr),
        remedy: SKIP,
      },
    );
  try {
    await call(
      guest,
      "copyForChecks",
      { folder: COPY, commit },
      { input: nulSeparated(passedOver), failure },
    );
    await work();
  } finally {
    await call(guest, "removeFolder", { folder: COPY });
  }
}

/** Runs the repository's checks in the sandbox, starting it if need be: on /work, or on a copy of it. */
export async function runChecks(
  context: Pick<WorkContext, "session" | "settings" | "secrets">,
  reporter: Reporter,
  dryRun: boolean,
  { running, copy }: { running?: Sandbox; copy?: Copy } = {},
): Promise<void> {
  const { session, settings, secrets } = context;
  const { checks } = detectToolchain(session.repo, settings);
  if (checks.length === 0) return;
  if (dryRun) return reporter.notice(`would first run in the sandbox: ${checks.join("; ")}`);
  const sandbox =
    running ??
    (await startSandbox(session, reporter).catch((error) => {
      if (!isOmhError(error)) throw error;
      const remedy = [error.remedy, SKIP].filter(Boolean).join("\n");
      throw new OmhError("sandbox_failed", `the checks cannot run: ${error.message}`, {
        evidence: error.evidence,
        remedy,
      });
    }));
  const check = (command: string) =>
    reporter.progress(`Checking: ${command}`, async () => {
      const folder = copy ? `${COPY}/work` : GUEST.work;
      const options = { env: { CI: "true" }, holdsInput: true };
      const { code, stdout } = await call(guestOf(sandbox), "runCheck", { command, folder }, options);
      if (code === 0) return;
      recordChecks(session, { passed: false, failed: command });
      throw new ChecksFailed("checks_failed", `the check \`${command}\` failed with exit code ${code}`, {
        evidence: secrets.redact(stripVTControlCharacters(lastLines(`${stdout}`, 40))),
        remedy: `Have the agent fix it: omh ${session.id} resume\n${SKIP}`,
      });
    });
  const checkAll = async () => {
    for (const command of checks) await check(command);
  };
  await (copy ? withCopy(context, sandbox, copy, checkAll) : checkAll());
  recordChecks(session, { passed: true });
}

/**
 * Has the checks judge exactly the files that will land. Mostly those are the worktree's. If they are not, or if the
 * worktree changed while the checks ran, they run on a copy.
 */
export async function checkLanding(
  landing: Landing,
  found: Capture,
  landed: () => Promise<{ tree: string; parent: string }>,
): Promise<void> {
  const { session, settings, reporter, identity, options } = landing;
  const { dryRun = false, isAlone } = options;
  if (dryRun || detectToolchain(session.repo, settings).checks.length === 0)
    return runChecks(landing, reporter, dryRun);
  const { tree, parent } = await landed();
  const { passedOver } = found.uncommitted;
  if ((tree === found.files && passedOver.length === 0) || found.isBlind) {
    await runChecks(landing, reporter, false);
    const after = await withFiles(
      landing,
      await (found.isBlind ? surveyFilesAlone(landing) : survey(landing, found.tree)),
    );
    if (after.files === found.files) return;
    if (isAlone) return noteOutput(landing, found, after);
    reporter.notice("the files changed while the checks ran, so they run again on a copy of what will land");
  }
  const commit = identity.draft(found.store, { tree, parents: [parent], message: "What will land" });
  giveObjects(session, found.store);
  await runChecks(landing, reporter, false, { copy: { commit, passedOver } });
}
