import { clipped } from "./redact.ts";
import type { Job } from "./types.ts";

const LONGEST_ARGUMENT = 125_000;

const DUTIES: Record<Job["action"], string> = {
  ask: 'Answer in "summary". Nothing that you change in /work is kept. Decide "approved" once you have answered.',
  review: [
    'Review the code in /work, and run its tests if you can. Nothing that you change is kept. Decide "approved" or "changes_requested".',
    'Give each finding as {"file","line","message"} where it has a place.',
    'If you could not run the checks, add "evidence":"static_only" and say why in "checks_blocked".',
  ].join(" "),
  implement:
    'Make the change in /work, test it and commit it. omh does any pushing. Decide "implemented", or "skipped" if nothing needed doing.',
};

const CONTRACT = `End your final message with this JSON object:
{"omh_result":{"decision":"...","summary":"...","findings":[],"changes_made":[],"tests_run":[],"needs":[],"delegations":[]}}
Decide "blocked", and list what you lack in "needs", if you cannot go on, or "failed" if you tried and could not do it.`;

function delegating(colleagues: string[]): string {
  return `To hand work to others, fill "delegations" with {"id","action":"ask|review|implement","prompt"} and either "agent":"<name>" or "ephemeral":{"runtime":"<harness>"}. \
Optional: "deps" (ids that must succeed first), "timeout", "model" and "failure_policy" (block_parent, continue, escalate or escalate_human). \
You are called again with their results. Agents here: ${clipped(colleagues.join("; "), 2000)}.
To ask a person first, add "human_questions":[{"id","prompt","choices"}]. While you wait for either, decide "skipped", not "blocked".`;
}

export const mayDelegate = (job: Job): boolean => !job.ephemeral && !job.final && !job.pull?.fork;

/** `notes` are the sandbox's own, such as where a seat has the diff. */
export function promptFor(job: Job, colleagues: string[], notes: string[] = []): string {
  const about = job.pull ? ` about pull request ${job.pull.number}` : "";
  const parts = (context: string | undefined) =>
    [
      job.template?.text.trim(),
      `You are ${job.agent}, doing an unattended ${job.action} job${about}. Nobody is there to answer you. ${DUTIES[job.action]}`,
      ...notes,
      job.turns > 0 &&
        !job.seat &&
        "An earlier attempt at this job did not finish. Whatever it did is still in /work.",
      job.setback &&
        `Its last attempt ended so: ${[job.setback.message, job.setback.evidence].filter(Boolean).join("\n")}`,
      context && `The comment that asked for it:\n${context}`,
      job.prompt.trim() && `The job:\n${job.prompt}`,
      job.guidance && `A person adds:\n${job.guidance}`,
      CONTRACT,
      mayDelegate(job) ? delegating(colleagues) : "You cannot delegate or ask questions in this job.",
    ]
      .filter(Boolean)
      .join("\n\n");
  const room = LONGEST_ARGUMENT - Buffer.byteLength(parts(" "));
  return parts(job.context && clipped(job.context, room)).replaceAll("\0", "");
}

/** `said` is for a harness that cannot be resumed, and so does not remember its answer. */
export function repairPrompt(faults: string[], said: string | undefined): string {
  return [
    said && `You ended a job with this message:\n${clipped(said, 60_000)}`,
    `omh could not accept your result:\n${clipped(faults.map((fault) => `- ${fault}`).join("\n"), 20_000)}`,
    `Do no more work. ${CONTRACT}`,
  ]
    .filter(Boolean)
    .join("\n\n")
    .replaceAll("\0", "");
}
