import { stripVTControlCharacters } from "node:util";
import { isOmhError, OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import { lastLines } from "../../core/text.ts";
import { detectToolchain } from "../../toolchain/toolchain.ts";
import { startSandbox } from "../launch/launch.ts";
import { runInSandbox } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { WorkContext } from "./context.ts";
import { recordChecks } from "./last-checks.ts";

export class ChecksFailed extends OmhError {}

/** Runs $1, and ends it with all that it started if omh is interrupted, which the engine would not do. */
const TETHERED = `set -m
bash -c "$1" </dev/null 2>&1 &
check=$!
{ read -r; trap '' TERM; kill -- -$check; sleep 5; kill -KILL -- -$check; } &>/dev/null &
wait $check
status=$?
kill $!
exit $status`;

/** Runs the repository's checks in the sandbox, starting it if need be. They never run on the host. */
export async function runChecks(
  context: WorkContext,
  reporter: Reporter,
  dryRun: boolean,
  running?: Sandbox,
): Promise<void> {
  const { session, settings, secrets } = context;
  const { checks } = detectToolchain(session.repo, settings);
  if (checks.length === 0) return;
  if (dryRun) return reporter.notice(`would first run in the sandbox: ${checks.join("; ")}`);
  const skip = "To land the work without the checks, add --no-verify.";
  const sandbox =
    running ??
    (await startSandbox(session, reporter).catch((error) => {
      if (!isOmhError(error)) throw error;
      const remedy = [error.remedy, skip].filter(Boolean).join("\n");
      throw new OmhError(`the checks cannot run: ${error.message}`, { evidence: error.evidence, remedy });
    }));
  for (const command of checks) {
    await reporter.progress(`Checking: ${command}`, async () => {
      const { code, stdout } = await runInSandbox(sandbox, ["bash", "-c", TETHERED, "check", command], {
        env: { CI: "true" },
        holdsInput: true,
      });
      if (code === 0) return;
      recordChecks(session, { passed: false, failed: command });
      throw new ChecksFailed(`the check \`${command}\` failed with exit code ${code}`, {
        evidence: secrets.redact(stripVTControlCharacters(lastLines(`${stdout}`, 40))),
        remedy: `Have the agent fix it: omh ${session.id} resume\n${skip}`,
      });
    });
  }
  recordChecks(session, { passed: true });
}
