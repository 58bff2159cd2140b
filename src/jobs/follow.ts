import { lastOf } from "./delegation/delegated.ts";
import { readOutput } from "./output.ts";
import { treeWait } from "./scheduler/waiting.ts";
import type { Store } from "./store/database.ts";
import { eventsOf, type JobEvent } from "./store/events.ts";
import { listJobs, requireJob } from "./store/jobs.ts";
import type { Job } from "./types.ts";

const LOOK_MS = 200;

export interface Watcher {
  onEvent(event: JobEvent): void;
  onOutput(job: string, text: string): void;
  /** Whether a job that is queued or running is worth waiting for. */
  awaits?(job: Job): boolean;
  /** Called each time that there is more to wait for. It may throw, to give up. */
  onWait?(): void;
  /** Leaves out what happened before now. */
  fromNow?: boolean;
}

/** A job and all that came of it. */
export function family(store: Store, id: string): Job[] {
  const job = requireJob(store, id);
  const ids = new Set([job.id]);
  return listJobs(store, { root: job.root_job_id }).filter(
    (other) => other.id === job.id || (ids.has(other.parent_job_id ?? "") && ids.add(other.id)),
  );
}

/** Tells of a job, and of those that come of it, until none is queued or running. */
export async function followJob(
  store: Store,
  id: string,
  { onEvent, onOutput, awaits, onWait, fromNow }: Watcher,
): Promise<void> {
  const seen = new Map<string, { event: number; byte: number }>();
  const look = (isHeard: boolean): boolean => {
    const jobs = family(store, id);
    for (const job of jobs) {
      const { event = 0, byte = 0 } = seen.get(job.id) ?? {};
      const events = eventsOf(store, job.id, event);
      const { text, next } = readOutput(job.id, byte);
      seen.set(job.id, { event: events.at(-1)?.id ?? event, byte: next });
      if (!isHeard) continue;
      const ending = events.findIndex(({ kind }) => kind === "landed" || kind.startsWith("job."));
      for (const each of events.splice(0, ending < 0 ? events.length : ending)) onEvent(each);
      if (text) onOutput(job.id, text);
      for (const each of events) onEvent(each);
    }
    return jobs.some((job) => job.state === "running" || (job.state === "queued" && (awaits?.(job) ?? true)));
  };
  if (fromNow) look(false);
  let wake = () => {};
  const stopListening = store.listen(() => wake());
  const timer = setInterval(() => wake(), LOOK_MS);
  try {
    while (look(true)) {
      onWait?.();
      await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    stopListening();
    clearInterval(timer);
  }
}

/** Follows a job, and its tree for as long as that can get on. Returns the job that has the last word. */
export async function watchJob(store: Store, id: string, watcher: Watcher): Promise<Job> {
  const watched = requireJob(store, id).id;
  await followJob(store, id, { ...watcher, awaits: (job) => job.id === watched || !treeWait(store, job) });
  return lastOf(store, requireJob(store, id));
}
