import { reasonOf } from "../../engine/errors.ts";
import { acknowledge, hasComment, postComment } from "../../github/comments.ts";
import { answered, isTransient } from "../../github/errors.ts";
import { readPull } from "../../github/pulls.ts";
import { postReview, reviewsOf, shownInDiff } from "../../github/reviews.ts";
import { jobFrom } from "../../jobs/store/record.ts";
import type { Job } from "../../jobs/types.ts";
import { mergeNotice, mergeOnRequest } from "../gate/merge.ts";
import { statusReply } from "../gate/status-reply.ts";
import { refusal } from "../inbox/replies.ts";
import { type Waiting, waitingIn, workThrough } from "../queue.ts";
import { tidyAfter } from "../reconcile.ts";
import type { Watch } from "../watch.ts";
import { deliver } from "./deliver.ts";
import { type OutboxEntry, type Sequel, say } from "./outbox.ts";
import { showPause } from "./pause.ts";
import { attribution, inlineComments } from "./render.ts";

async function postFindings({ github, slug }: Watch, thread: number, job: Job, key: string): Promise<void> {
  if (!job.head) return;
  const isShown = await shownInDiff(github, slug, (await readPull(github, slug, thread)).base, job.head);
  const comments = inlineComments(job).filter(isShown);
  if (comments.length > 0)
    await postReview(github, slug, thread, { commit: job.head, body: attribution(job), key, comments });
}

/** An earlier try may have reached GitHub, so a repeat first looks for its marker. */
async function carryOut(watch: Watch, entry: OutboxEntry, isRepeat: boolean): Promise<Sequel> {
  const { github, slug } = watch;
  const { thread, key } = entry;
  switch (entry.kind) {
    case "reaction":
      await acknowledge(github, slug, entry.comment);
      return;
    case "comment":
    case "status":
      if (isRepeat && (await hasComment(github, slug, thread, key))) return;
      await postComment(
        github,
        slug,
        thread,
        "body" in entry ? entry.body : await statusReply(watch, thread),
        key,
      );
      return;
    case "inline":
      if (isRepeat && (await reviewsOf(github, slug, thread)).some(({ marker }) => marker === key)) return;
      await postFindings(watch, thread, jobFrom(entry.job), key);
      return;
    case "push":
      return deliver(watch, jobFrom(entry.job));
    case "pause":
      await showPause(watch, jobFrom(entry.job));
      return;
    case "merge": {
      const reply = await mergeOnRequest(watch, thread, entry, isRepeat);
      return () => say(watch, thread, reply);
    }
    case "merge notice": {
      const notice = await mergeNotice(watch, thread, entry.head);
      return notice ? () => say(watch, thread, notice) : undefined;
    }
    case "tidy":
      await tidyAfter(watch, thread);
  }
}

/**
 * Throws for an entry that is worth another try, which a push decides for itself. A token's rights can be put
 * right, and a result should wait for that.
 */
function giveUp(watch: Watch, { kind, thread }: OutboxEntry, error: unknown): Sequel {
  if (kind === "push" || isTransient(error) || (kind === "comment" && answered(error, 403))) throw error;
  return () => {
    watch.log(`#${thread}: gave up on a ${kind}: ${reasonOf(error)}`);
    if (kind === "merge" || kind === "status") say(watch, thread, refusal(watch, error));
  };
}

async function send(watch: Watch, { id, item, tries }: Waiting<OutboxEntry>): Promise<void> {
  const { store } = watch;
  store.run("UPDATE outbox SET tries = tries + 1 WHERE id = ?", id);
  const sequel = await carryOut(watch, item, tries > 0).catch((error) => giveUp(watch, item, error));
  store.transaction(() => {
    store.run("DELETE FROM outbox WHERE id = ?", id);
    sequel?.();
  });
}

/** Each lane is worked through by itself, so that no reaction or reply waits for a push. */
export const LANES = ["reaction", "push", "rest"] as const;

const laneOf = ({ kind }: OutboxEntry) => LANES.find((lane) => lane === kind) ?? "rest";

/** Returns the time until more is due. */
export function sendOutbox(watch: Watch, lane: (typeof LANES)[number]): Promise<number> {
  const rows = waitingIn<OutboxEntry>(watch, "outbox").filter(({ item }) => laneOf(item) === lane);
  return workThrough(watch, "outbox", rows, (row) => send(watch, row));
}
