import { createReadStream, statSync } from "node:fs";
import { dirname } from "node:path";
import { makeDirectory, removeFile } from "../../core/files.ts";
import { reasonOf } from "../../engine/errors.ts";
import { call } from "../../sandbox/call.ts";
import { lastOf } from "../delegation/delegated.ts";
import { baseOf, hasDiff, writeDiff, writePatch } from "../diff.ts";
import { outputFile } from "../output.ts";
import { listJobs } from "../store/jobs.ts";
import type { Attempt } from "./attempt.ts";
import type { JobSandbox } from "./runner.ts";

export const GUEST_DIFF = "/tmp/omh-pr.diff";

interface Change {
  /** Where it goes in the sandbox. */
  path: string;
  write(file: string): Promise<void>;
  note: string;
  /** The event for when it cannot be had, which does not stop the job. */
  lack: string;
}

/** A seat has this one mounted. */
function ownChange({ job, reporter }: Attempt, { session }: JobSandbox): Change[] {
  const { head, seat } = job;
  if (seat || !head || !hasDiff(job)) return [];
  const write = async (file: string) => writeDiff(session, file, head, await baseOf(job, reporter));
  const note = "What this branch changes is in the file that $OMH_PR_DIFF names.";
  return [{ path: GUEST_DIFF, write, note, lack: "pr_diff_unavailable" }];
}

function delegatedChanges({ store, job }: Attempt, { session }: JobSandbox): Change[] {
  const tree = job.continues ? listJobs(store, { root: job.root_job_id }) : [];
  return tree.flatMap((first) => {
    const { id, leg: delegated, head, parent_job_id } = first;
    const { tip } = lastOf(store, first);
    if (!delegated || parent_job_id !== job.continues || !head || !tip || tip === head) return [];
    const path = `/tmp/omh-${id}.diff`;
    return {
      path,
      write: (file) => writePatch(session, file, ["--binary", head, tip]),
      note: `The work of your delegation ${delegated.id} is not in /work. To take it: git apply ${path}`,
      lack: "delegation_diff_unavailable",
    };
  });
}

/**
 * A sandbox has no other branch, and may have no history, so its agent is given as diffs the changes that its job is about.
 * Returns what to tell the agent.
 */
export async function showChanges(attempt: Attempt, sandbox: JobSandbox): Promise<string[]> {
  const file = `${outputFile(attempt.job.id)}.diff`;
  const notes: string[] = [];
  for (const { path, write, note, lack } of [
    ...ownChange(attempt, sandbox),
    ...delegatedChanges(attempt, sandbox),
  ]) {
    try {
      makeDirectory(dirname(file));
      await write(file);
      await call(
        sandbox.guest,
        "saveFile",
        { path, bytes: statSync(file).size },
        { input: createReadStream(file) },
      );
      notes.push(note);
    } catch (error) {
      attempt.event(lack, reasonOf(error));
    } finally {
      removeFile(file);
    }
  }
  return notes;
}
