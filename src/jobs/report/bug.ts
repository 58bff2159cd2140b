import { context, userHome } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { digest } from "../../core/digest.ts";
import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { readConfig } from "../../git/config.ts";
import { inert, inertName, inertOutput, inertTitle } from "../../github/inert.ts";
import type { IssueDraft } from "../../github/issues.ts";
import { slugOfRemote } from "../../github/slug.ts";
import { omhHome } from "../../home/layout.ts";
import { omhVersion } from "../../profile/shipped-data.ts";
import { detailsOf } from "../model/job.ts";
import { clipped, scrub } from "../redact.ts";
import type { Store } from "../store/database.ts";
import { eventsOf } from "../store/events.ts";
import { requireJob } from "../store/jobs.ts";
import { namedRepos } from "../store/repos.ts";
import type { Job } from "../types.ts";

const REPORTABLE = ["failed", "blocked", "cancelled"];
const LABELS = ["bug", "omh-dashboard-report"];
const RECENT_EVENTS = 20;
/** Other events may quote a harness, a check or a build, so a report gives only their kinds. */
const IN_OWN_WORDS = /^(queued|session_opened|landed|dispatch_held_back|cancelled|job\.(failed|blocked))$/;

export interface BugReport extends IssueDraft {
  /** The job's repository on GitHub, if it has one. */
  repo: string | undefined;
}

async function slugOf(store: Store, repo: Repo): Promise<string | undefined> {
  const named = namedRepos(store).find((each) => each.repo.key === repo.key);
  if (named) return named.name;
  const config = await readConfig(repo).catch(ignored);
  const url = config?.get(`remote.${config.remote}.url`) ?? "";
  // A folder's last two names are no repository's.
  return /^(?!file:)[^/]+:/.test(url) ? slugOfRemote(url) : undefined;
}

/** Paths name the user and their other projects. */
function redacted(text: string, { repo }: Job): string {
  const places = { "<checkout>": repo.root, "<omh home>": omhHome(), "~": userHome() };
  return Object.entries(places)
    .filter(([, path]) => path.length > 1)
    .reduce((rest, [name, path]) => rest.replaceAll(path, name), scrub(text));
}

/** Whatever follows a message's first line is another program's output. */
const headline = (text: string, job: Job) => clipped(redacted(text, job).split(/\r?\n/)[0] ?? "", 300);

/** The same for two jobs that went wrong in the same way, whatever their ids, commits and times. */
function fingerprintOf(job: Job, error: string): string {
  const { runtime, action, state } = job;
  const general = error.replace(/\b[0-9a-f]{7,}\b|\b[jst]\d+\b|\b\d+(\.\d+)?m?[smhd]\b/g, "#");
  return digest(JSON.stringify([runtime, action, state, detailsOf(job).fault?.code, general]), 16);
}

/** It holds no prompt, and none of the harness's or the checks' output. */
export async function draftBugReport(store: Store, id: string): Promise<BugReport> {
  const job = requireJob(store, id);
  const { state, action, runtime, result } = job;
  const { fault } = detailsOf(job);
  if (!REPORTABLE.includes(state)) {
    throw new OmhError(
      "wrong_state",
      `${job.id} is ${state}, and only a job that failed, is blocked or was cancelled has a report`,
      {
        remedy: "Find one: omh job list --state failed",
      },
    );
  }
  const repo = await slugOf(store, job.repo);
  const error = headline(fault?.message ?? `it is ${state}`, job);
  const facts = {
    ...{ Repository: repo ?? "local", Job: job.id, State: state, Agent: job.agent, Runtime: runtime },
    ...{ Model: job.model, Action: action, Task: job.task_id, Attempts: `${job.attempts}` },
    omh: `${omhVersion()} on ${context().platform} ${process.arch}, Node ${process.versions.node}`,
  };
  const events = eventsOf(store, job.id)
    .slice(-RECENT_EVENTS)
    .map(({ at, kind, message }) =>
      `${new Date(at).toISOString()} ${kind} ${IN_OWN_WORDS.test(kind) ? headline(message, job) : ""}`.trim(),
    );
  const sections = [
    Object.entries(facts)
      .flatMap(([name, value]) => (value ? `- ${name}: ${inertName(value)}` : []))
      .join("\n"),
    `### Error\n\n${inertOutput(fault ? `${fault.code}: ${error}` : error)}`,
    result && `### Summary\n\n${inert(redacted(result.summary, job), 4000)}`,
    `### Recent events\n\n${inertOutput(events.join("\n"), 10_000)}`,
  ];
  return {
    repo,
    title: inertTitle(`${action} job ${state} on ${runtime}: ${error}`),
    body: sections.filter(Boolean).join("\n\n"),
    labels: LABELS,
    fingerprint: fingerprintOf(job, error),
  };
}
