import { digest } from "../../core/digest.ts";
import { inertLine } from "../../github/inert.ts";
import { closeIssue, findOrCreateIssue } from "../../github/issues.ts";
import { detailsOf } from "../../jobs/model/job.ts";
import { settingsIfReadable } from "../../jobs/settings.ts";
import type { Job } from "../../jobs/types.ts";
import type { Watch } from "../watch.ts";
import { attribution, type Named, published } from "./render.ts";

function aboutFailure(named: Named, job: Job, resume: string): string {
  return `${inertLine(published(named, detailsOf(job).fault?.message ?? ""), 8000)}

- \`${resume} retry [advice]\` runs what failed again
- \`${resume} continue\` goes on without it
- \`${resume} abort\` has the job finish with what it has`;
}

function aboutQuestions({ result }: Job, resume: string, isOnPull: boolean): string {
  const questions = result?.human_questions ?? [];
  const asked = questions.map(
    ({ id, prompt, choices }) =>
      `- \`${id}\`: ${inertLine(prompt + (choices.length ? ` (${choices.join(", ")})` : ""), 1500)}`,
  );
  const answers = questions.map(({ id }) => (isOnPull ? `\n${id}: ...` : ` "${id}: ..."`));
  const how = isOnPull ? "Reply with this, outside a code block" : "Answer with";
  return `${asked.join("\n")}\n\n${how}:\n\n\`\`\`\n${resume} answer${answers.join("")}\n\`\`\``;
}

/** The one text of omh's that mentions anybody, and only the person whom the user chose. */
export function pauseNotice(named: Named, job: Job, isOnPull: boolean): string {
  const handle = settingsIfReadable(named.repo)?.orchestrate.escalation_handle ?? named.slug.split("/")[0];
  const resume = `${isOnPull ? "/omh" : "omh job"} resume ${job.id}`;
  const where = isOnPull ? "" : " It has no pull request, so resume it at a terminal where omh runs.";
  return [
    attribution(job),
    `This job is paused and needs you, @${handle?.replace(/^@/, "")}.${where}`,
    detailsOf(job).pause?.kind === "failure"
      ? aboutFailure(named, job, resume)
      : aboutQuestions(job, resume, isOnPull),
  ].join("\n\n");
}

/** A job with no thread to be told on has an issue of its own, for as long as it is paused. */
export async function showPause(watch: Watch, job: Job): Promise<void> {
  const { github, slug, repo } = watch;
  const fingerprint = `pause-${digest(`${repo.key} ${job.id} ${job.created_at}`, 16)}`;
  if (job.phase.name !== "paused") return closeIssue(github, slug, fingerprint);
  const title = `${job.agent}'s job ${job.id} is paused and needs you`;
  const issue = { title, body: pauseNotice(watch, job, false), labels: [], fingerprint };
  const { url, created } = await findOrCreateIssue(github, slug, issue);
  if (created) watch.log(`${job.id} is paused: ${url}`);
}
