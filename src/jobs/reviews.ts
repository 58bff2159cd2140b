import { leadsTask } from "./delegation/delegated.ts";
import { detailsOf } from "./model/job.ts";
import { clipped } from "./redact.ts";
import type { Job } from "./types.ts";

const LONGEST_FINDINGS = 14_000;

/** Whether a job's result is its tree's last word. */
export function isFinal(job: Job): boolean {
  return leadsTask(job) && job.phase.name === "succeeded";
}

/** Each agent's last verdict. A delegated review is not one, because an agent wrote its brief. */
export function latestReviews(jobs: Job[]): Job[] {
  const reviews = jobs
    .filter((job) => job.action === "review" && isFinal(job))
    .filter(({ result }) => result?.decision === "approved" || result?.decision === "changes_requested")
    .sort((one, other) => (detailsOf(one).finished_at ?? 0) - (detailsOf(other).finished_at ?? 0));
  return [...new Map(reviews.map((job) => [job.agent.toLowerCase(), job])).values()];
}

/** A sandbox cannot look them up, so a fix is handed the reviews that it answers, as far as `bytes` allows. */
export function withObjections(prompt: string, earlier: Job[], bytes: number): string {
  const objections = latestReviews(earlier)
    .filter(({ result }) => result?.decision === "changes_requested")
    .map(({ agent, result }) =>
      JSON.stringify({ reviewer: agent, summary: result?.summary, findings: result?.findings }),
    );
  const opening = `${prompt || "Make the changes that were requested."}\n\nThese reviews have requested changes:\n`;
  const room = Math.min(LONGEST_FINDINGS, bytes - Buffer.byteLength(opening));
  return objections.length > 0 && room > 3 ? opening + clipped(objections.join("\n"), room) : prompt;
}
