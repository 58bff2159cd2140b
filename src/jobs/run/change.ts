import { rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { makeDirectory } from "../../core/files.ts";
import { reasonOf } from "../../engine/errors.ts";
import { baseOf, hasDiff, writeDiff } from "../diff.ts";
import { outputFile } from "../output.ts";
import { sendFile } from "./exec.ts";
import type { Workplace } from "./runner.ts";
import type { Shift } from "./shift.ts";

export const GUEST_DIFF = "/tmp/omh-pr.diff";

/**
 * A sandbox has no history, so without this its agent could not tell what the change is. A seat has it mounted.
 * Returns what to tell the agent.
 */
export async function showChange(shift: Shift, place: Workplace): Promise<string[]> {
  const { job } = shift;
  if (job.seat || !job.head || !hasDiff(job)) return [];
  const file = `${outputFile(job.id)}.diff`;
  try {
    makeDirectory(dirname(file));
    await writeDiff(place.session, file, job.head, await baseOf(job, shift.reporter));
    const copy = ["sh", "-c", `head -c ${statSync(file).size} >${GUEST_DIFF}`];
    if (!(await sendFile(await place.exec(copy), file)))
      throw new Error("its sandbox would not take the file");
    return ["What this branch changes is in the file that $OMH_PR_DIFF names."];
  } catch (error) {
    shift.event("pr_diff_unavailable", reasonOf(error));
    return [];
  } finally {
    rmSync(file, { force: true });
  }
}
