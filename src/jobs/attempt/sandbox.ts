import type { Backend } from "../../sandbox/backend.ts";
import type { Guest } from "../../sandbox/call.ts";
import { guestOf } from "../../sandbox/run.ts";
import { openSandbox } from "../../session/launch/launch.ts";
import type { Launch } from "../../session/launch/request.ts";
import { stopSandbox } from "../../session/lifecycle.ts";
import { baseOf, hasDiff } from "../diff.ts";
import { Unanswered } from "../faults.ts";
import { leaveSeat } from "../seats/leave.ts";
import { openSeat, seatPreamble } from "../seats/seat.ts";
import { verdictsIn } from "../seats/verdicts.ts";
import { sessionOfJob } from "../session.ts";
import { recordEvent } from "../store/events.ts";
import { repoLabel } from "../store/repos.ts";
import type { Job } from "../types.ts";
import { GUEST_DIFF } from "./change.ts";
import { type JobRequest, launchRequestFor } from "./request.ts";
import type { Assignment } from "./runner.ts";

export interface JobLaunch extends Launch {
  /** More variables for the harness, and sentences for its prompt. */
  env?: Record<string, string>;
  notes?: string[];
}

/** The first request takes the connection that the launch made. */
export const jobGuest = ({ sandbox, env }: JobLaunch): Guest =>
  guestOf(sandbox, env, () => sandbox.takeSpare());

/** A seat is adopted only once its harness may have started. Before that it may be half prepared. */
async function takeSeat(
  { store, job, reporter, signal }: Assignment,
  nextRequest: () => Promise<JobRequest>,
): Promise<Launch> {
  if ((job.turn || job.result) && sessionOfJob(job))
    return openSandbox(await nextRequest(), reporter, signal);
  await stopJobSandbox(job);
  const [request, label] = [await nextRequest(), repoLabel(store, job.repo)];
  const review = {
    fork: Boolean(job.pull?.fork),
    against: hasDiff(job) ? await baseOf(job, reporter) : undefined,
    model: job.model,
    scope: label === job.repo.root ? job.repo.key : label,
    verdicts: () => verdictsIn(store, job.repo),
  };
  return openSeat(request, review, {
    reporter,
    signal,
    emit: (kind, message) => recordEvent(store, job, kind, message),
  });
}

/** The one way in which a job gets its sandbox. It is called again to adopt one. */
export async function openJobSandbox(assignment: Assignment, backend?: Backend): Promise<JobLaunch> {
  const { job, reporter, signal } = assignment;
  const nextRequest = async () => ({ ...(await launchRequestFor(job)), backend });
  if (!job.seat && !job.pull?.fork) {
    const launch = await openSandbox(await nextRequest(), reporter, signal);
    return { ...launch, env: hasDiff(job) ? { OMH_PR_DIFF: GUEST_DIFF } : {} };
  }
  const launch = await takeSeat(assignment, nextRequest);
  return { ...launch, notes: [seatPreamble(launch.sandbox)] };
}

/** A seat is removed too. Any other session keeps its work. */
export async function stopJobSandbox(job: Job): Promise<void> {
  const session = sessionOfJob(job);
  if (!session) return;
  const stopping = await stopSandbox(session);
  if ("reason" in stopping) throw new Unanswered(stopping.reason);
  await leaveSeat(session, job.id);
}
