import { rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { makeDirectory } from "../../core/files.ts";
import { reasonOf } from "../../engine/errors.ts";
import { baseOf, hasDiff, writeDiff, writePatch } from "../diff.ts";
import { outputFile } from "../output.ts";
import { listJobs } from "../store/jobs.ts";
import { lastOf } from "../tree/legs.ts";
import { sendFile } from "./exec.ts";
import type { Workplace } from "./runner.ts";
import type { Shift } from "./shift.ts";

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
function ownChange({ job, reporter }: Shift, { session }: Workplace): Change[] {
  const { head, seat } = job;
  if (seat || !head || !hasDiff(job)) return [];
  const write = async (file: string) => writeDiff(session, file, head, await baseOf(job, reporter));
  const note = "What this branch changes is in the file that $OMH_PR_DIFF names.";
  return [{ path: GUEST_DIFF, write, note, lack: "pr_diff_unavailable" }];
}

function delegatedChanges({ store, job }: Shift, { session }: Workplace): Change[] {
  const tree = job.continues ? listJobs(store, { root: job.root_job_id }) : [];
  return tree.flatMap((first) => {
    const { id, leg, head, parent_job_id } = first;
    const { tip } = lastOf(store, first);
    if (!leg || parent_job_id !== job.continues || !head || !tip || tip === head) return [];
    const path = `/tmp/omh-${id}.diff`;
    return {
      path,
      write: (file) => writePatch(session, file, ["--binary", head, tip]),
      note: `The work of your delegation ${leg.id} is not in /work. To take it: git apply ${path}`,
      lack: "delegation_diff_unavailable",
    };
  });
}

/**
 * A sandbox has no other branch, and may have no history, so its agent is given as diffs the changes that its job is about.
 * Returns what to tell the agent.
 */
export async function showChanges(shift: Shift, place: Workplace): Promise<string[]> {
  const file = `${outputFile(shift.job.id)}.diff`;
  const notes: string[] = [];
  for (const { path, write, note, lack } of [...ownChange(shift, place), ...delegatedChanges(shift, place)]) {
    try {
      makeDirectory(dirname(file));
      await write(file);
      const copy = await place.exec(["sh", "-c", `head -c ${statSync(file).size} >${path}`]);
      if (!(await sendFile(copy, file))) throw new Error(`its sandbox would not take ${path}`);
      notes.push(note);
    } catch (error) {
      shift.event(lack, reasonOf(error));
    } finally {
      rmSync(file, { force: true });
    }
  }
  return notes;
}
