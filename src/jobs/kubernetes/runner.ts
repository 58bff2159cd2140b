import { call } from "../../sandbox/call.ts";
import { guestOf } from "../../sandbox/run.ts";
import { runSetup } from "../../session/project/setup.ts";
import { readState } from "../../session/project/state.ts";
import { survey, surveyIsDue } from "../../session/project/survey.ts";
import { updateRecord } from "../../session/records.ts";
import { settingsAndSecrets } from "../../work/capture/context.ts";
import { runChecks } from "../../work/checks.ts";
import { keepCommits } from "../../work/commit.ts";
import type { Assignment, Runner } from "../attempt/runner.ts";
import { type JobLaunch, jobGuest, openJobSandbox, stopJobSandbox } from "../attempt/sandbox.ts";
import { podBackend } from "./backend.ts";
import { hasSession, isHome, type PodRecord, readPod, updatePod } from "./records.ts";
import { bringHome, removePod } from "./remove.ts";
import { lostPod, OUT_OF_MEMORY } from "./status.ts";

const KILLED = 137;

/** A worker that lost its connection opens the job again, and the earlier link must not go on beside the new. */
const links = new WeakMap<AbortSignal, AbortController>();

function linkSignal(signal: AbortSignal): AbortSignal {
  links.get(signal)?.abort();
  const link = new AbortController();
  links.set(signal, link);
  if (signal.aborted) link.abort(signal.reason);
  signal.addEventListener("abort", () => link.abort(signal.reason));
  return link.signal;
}

/** Whether a job cannot carry on in the pod that it has. Until its harness starts, a seat may be half prepared. */
function isSpent(pod: PodRecord, isUnderWay: boolean, isSeat: boolean): boolean {
  const isOfEarlierAttempt = !isUnderWay && (isSeat || pod.isSetUp);
  return pod.isHeld || isOfEarlierAttempt || !hasSession(pod);
}

async function start(assignment: Assignment): Promise<JobLaunch> {
  const { job, reporter, signal } = assignment;
  const { id } = job;
  const [earlier, isUnderWay] = [readPod(id), Boolean(job.turn || job.result)];
  const isDone = Boolean(job.result) && isHome(earlier);
  if (earlier && !isDone && isSpent(earlier, isUnderWay, job.seat)) await removePod(id, reporter);
  if (isUnderWay && !readPod(id)?.pod) throw lostPod("has gone");
  const backend = await podBackend(job.repo, { id, reporter, signal: linkSignal(signal) });
  const launch = await openJobSandbox(assignment, backend);
  if (isDone) return launch;
  const { sandbox } = launch;
  sandbox.keepSpare(await sandbox.connect());
  if (!readPod(id)?.isSetUp) {
    await runSetup(sandbox, reporter);
    if (surveyIsDue(sandbox, readState(sandbox.session))) await survey(sandbox, reporter);
    updatePod(id, { isSetUp: true });
  }
  return launch;
}

export const kubernetesRunner: Runner = {
  async open(assignment) {
    const { job, reporter } = assignment;
    const launch = await start(assignment);
    const { sandbox, notes } = launch;
    const { session, input } = sandbox;
    return {
      ...{ session, input, notes },
      guest: jobGuest(launch),
      async land() {
        if (!isHome(readPod(job.id))) {
          await runChecks(settingsAndSecrets(session), reporter, false, { running: sandbox });
          await bringHome(job.id, reporter);
        }
        // Landing may move the sandbox's repository, which from now on is the one on the host.
        updateRecord(session, { away: undefined });
        return keepCommits(session, { noVerify: true }, reporter);
      },
      async explainExit(code) {
        if (code !== KILLED) return undefined;
        return (await call(guestOf(sandbox), "countMemoryKills", {})) > 0 ? OUT_OF_MEMORY : undefined;
      },
    };
  },

  // A pod that has gone is adopted too, since `open` then has the job run again at once.
  exists: async ({ id }) => readPod(id) !== undefined,

  async stop(job, reporter) {
    await removePod(job.id, reporter);
    if (job.seat) await stopJobSandbox(job);
  },
};
