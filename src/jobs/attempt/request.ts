import { SHELL } from "../../core/session.ts";
import { findRevision, short } from "../../git/refs.ts";
import { resolveStart } from "../../git/start.ts";
import type { LaunchRequest } from "../../session/launch/request.ts";
import { Deferral, isGitOutage, JobFault } from "../faults.ts";
import { sessionOfJob } from "../session.ts";
import type { Job } from "../types.ts";

/** For `.catch` on a fetch: the job waits out an outage. */
export function deferOutage(what: string): (error: unknown) => never {
  return (error) => {
    if (!isGitOutage(error)) throw error;
    throw new Deferral("network_outage", `${what} could not be fetched`, {
      evidence: error.evidence,
      remedy: "Check this machine's network and GitHub's status.",
    });
  };
}

/** Makes sure that the repository has the head of a job's pull request. */
export async function fetchHead({ repo, pull }: Job): Promise<void> {
  if (!pull || (await findRevision(repo, pull.head))) return;
  await resolveStart(repo, { pr: `${pull.number}`, dryRun: false }).catch(
    deferOutage(`pull request ${pull.number}`),
  );
  if (await findRevision(repo, pull.head)) return;
  const message = `pull request ${pull.number} no longer has the commit ${short(pull.head)}`;
  throw new JobFault("failed", "head_replaced", message, {
    remedy: "It was force-pushed after this job was asked for. Ask again.",
  });
}

export type JobRequest = LaunchRequest & { purpose: { kind: "job" } };

/** The launch that a job stands for, on any runner. */
export async function launchRequestFor(job: Job): Promise<JobRequest> {
  const purpose = { kind: "job", job: job.workspace ?? job.id } as const;
  const common = { repo: job.repo, harness: job.runtime, purpose };
  const session = sessionOfJob(job);
  // A launch that names no harness takes a running sandbox as it is, whatever has changed in the settings.
  if (session) return { ...common, session: session.id, ...(job.turn && { harness: SHELL }) };
  if (!job.base) await fetchHead(job);
  return { ...common, new: true, base: job.base ?? job.pull?.head };
}
