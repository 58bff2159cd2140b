import type { Reporter } from "../../core/reporter.ts";
import { withLock } from "../../home/lock.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { servicesAreDue } from "./services-due.ts";
import { runSetup, setupIsDue } from "./setup.ts";
import { readState } from "./state.ts";
import { survey, surveyIsDue } from "./survey.ts";

const SETUP_WAIT_MS = 3_600_000;

/** Called on every launch, once the sandbox is up. What fails here is reported, and leaves the session usable. */
export async function prepareProject(sandbox: Sandbox, reporter: Reporter): Promise<void> {
  const { session } = sandbox;
  const due = async () => {
    const state = readState(session);
    return {
      services: await servicesAreDue(sandbox, state),
      // A setup that ran again now could take node_modules from under a working agent.
      setup: sandbox.live.length === 0 && setupIsDue(sandbox, state),
      survey: surveyIsDue(sandbox, state),
    };
  };
  const prepare = async () => {
    const steps = await due();
    if (steps.services) await (await import("./services.ts")).startServices(sandbox, reporter);
    if (steps.setup) await runSetup(sandbox, reporter);
    if (steps.survey) await survey(sandbox, reporter);
  };
  if (Object.values(await due()).includes(true)) {
    const onWait = () => reporter.notice(`waiting for another omh, which is setting ${session.id} up`);
    await withLock(`project-${session.container}`, prepare, { onWait, waitMs: SETUP_WAIT_MS });
  }
  const { unmet = [], refusing = [] } = readState(session);
  for (const warning of [...unmet, ...refusing]) reporter.warn(warning);
}
