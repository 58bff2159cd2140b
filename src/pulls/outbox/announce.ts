import { leadsTask } from "../../jobs/delegation/delegated.ts";
import { TERMINAL_TASK_STATES } from "../../jobs/model/task.ts";
import { isFinal } from "../../jobs/reviews.ts";
import type { Store } from "../../jobs/store/database.ts";
import { consumeEvents, eventsOf, type JobEvent } from "../../jobs/store/events.ts";
import { findJob, requireJob } from "../../jobs/store/jobs.ts";
import { recordOf } from "../../jobs/store/record.ts";
import { namedRepos } from "../../jobs/store/repos.ts";
import { findTask } from "../../jobs/store/tasks.ts";
import type { Job } from "../../jobs/types.ts";
import { pullOf, threadOf } from "../history.ts";
import { feedOf } from "../tables.ts";
import type { Watch } from "../watch.ts";
import { enqueueRequest, say } from "./outbox.ts";
import { pauseNotice } from "./pause.ts";
import { inlineComments, resultComment } from "./render.ts";

type PullContext = Pick<Watch, "store" | "slug" | "repo">;

const OUTCOMES = ["job.finished", "job.failed", "job.blocked"];
const PAUSE = "job.needs_attention";
const PAUSE_ENDS = ["resumed", "cancelled", "delegation_skipped"];
const TASK_ENDS = TERMINAL_TASK_STATES.map((state) => `task.${state}`);

function announceOutcome(place: PullContext, job: Job, thread: number | undefined): void {
  if (job.action === "implement" && isFinal(job))
    enqueueRequest(place, thread ?? 0, { kind: "push", job: recordOf(job) });
  else if (thread) say(place, thread, resultComment(place, job));
  if (thread && job.action === "review" && inlineComments(job).length > 0)
    enqueueRequest(place, thread, { kind: "inline", job: recordOf(job) });
}

/** Work that has no pull request is told of only if it is going to open one. */
function announcePause(place: PullContext, job: Job, root: Job, kind: string): void {
  const { store } = place;
  const thread = threadOf(store, job);
  const isPaused = job.phase.name === "paused";
  const isNews = kind === PAUSE && isPaused;
  const isOver = kind !== PAUSE && !isPaused && eventsOf(store, job.id).some((event) => event.kind === PAUSE);
  if (isNews && thread) say(place, thread, pauseNotice(place, job, pullOf(store, job) === thread));
  else if ((isNews || isOver) && root.action === "implement" && !root.pull)
    enqueueRequest(place, 0, { kind: "pause", job: recordOf(job) });
}

function announceJob(place: PullContext, event: JobEvent): void {
  const { store } = place;
  const job = findJob(store, event.job ?? "");
  const root = job && requireJob(store, job.root_job_id);
  // An answer asked for at a terminal stays there.
  if (!root || (root.action === "ask" && !root.origin)) return;
  const isSuperseded = eventsOf(store, job.id, event.id).some(
    ({ kind }) => kind === "retried" || OUTCOMES.includes(kind),
  );
  if (!OUTCOMES.includes(event.kind)) announcePause(place, job, root, event.kind);
  else if (leadsTask(job) && !isSuperseded) announceOutcome(place, job, threadOf(store, job));
}

/** Turns what has happened to jobs and tasks into errands, each exactly once. */
export function announceEvents(store: Store): void {
  consumeEvents(store, "pulls", (event) => {
    const isTaskEnd = TASK_ENDS.includes(event.kind);
    if (!isTaskEnd && ![...OUTCOMES, PAUSE, ...PAUSE_ENDS].includes(event.kind)) return;
    const named = namedRepos(store).find(({ repo }) => repo.key === event.repo);
    const feed = named && feedOf(store, named.name);
    if (!named || !feed || event.at < feed.added) return;
    const place = { store, slug: named.name, repo: named.repo };
    const pull = isTaskEnd && findTask(store, named.repo, event.message)?.pull;
    if (pull) enqueueRequest(place, pull, { kind: "tidy" });
    if (!isTaskEnd) announceJob(place, event);
  });
}
