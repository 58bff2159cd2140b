import { short } from "../../git/refs.ts";
import { inertLine } from "../../github/inert.ts";
import { readPull } from "../../github/pulls.ts";
import { detailsOf } from "../../jobs/model/job.ts";
import { taskOfPull } from "../../jobs/store/tasks.ts";
import { jobsOfPull } from "../history.ts";
import { published } from "../outbox/render.ts";
import type { Watch } from "../watch.ts";
import { gatherFacts } from "./facts.ts";
import { judge } from "./gate.ts";
import { isGateDisabled } from "./merge.ts";

const MOST_JOBS = 30;

/** The reply to `/omh status`. It judges the head, but posts no status and merges nothing. */
export async function statusReply(watch: Watch, number: number): Promise<string> {
  const { store, repo, github, slug } = watch;
  const pull = await readPull(github, slug, number);
  const facts = (await gatherFacts(watch, pull, "admin"))();
  const hold = judge(facts);
  const unless =
    pull.mergeState === "blocked" ? ", unless GitHub still blocks it once the gate's status is in" : "";
  const verdict = hold
    ? `${inertLine(hold.cause)}. ${hold.remedy}`
    : `clear. \`/omh merge\` merges it${unless}.`;
  const task = taskOfPull(store, repo, number);
  const why = task?.why ? `: ${inertLine(published(watch, task.why), 300)}` : "";
  const jobs = jobsOfPull(watch, number)
    .slice(-MOST_JOBS)
    .map((job) => {
      const { id, agent, action, state, result } = job;
      const { fault } = detailsOf(job);
      const detail = fault ? inertLine(published(watch, fault.message), 300) : result?.decision;
      return `- \`${id}\` ${action} by \`${agent}\`: ${state}${detail ? ` (${detail})` : ""}`;
    });
  return [
    `**Task:** ${task ? `\`${task.id}\` is \`${task.state}\`${why}` : "none yet"}`,
    jobs.length > 0 ? `**Jobs**\n\n${jobs.join("\n")}` : "**Jobs:** none yet",
    `**Gate** at ${short(pull.head)}: ${isGateDisabled() ? "disabled." : verdict}`,
    `Automatic merging is ${facts.settings.auto_merge ? "on" : "off"}.`,
  ].join("\n\n");
}
