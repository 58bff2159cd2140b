import { reasonOf } from "../engine/errors.ts";
import { answered } from "../github/errors.ts";
import { lastEventId } from "../jobs/store/events.ts";
import { pollFeed } from "./inbox/feed.ts";
import { handleInbox } from "./inbox/inbox.ts";
import { Loop } from "./loop.ts";
import { sendOutbox } from "./outbox/send.ts";
import { reconcilePulls, type Schedule } from "./reconcile.ts";
import { updateFeed } from "./tables.ts";
import type { Watch } from "./watch.ts";

/** Pull requests change less urgently than comments arrive. */
const POLLS_PER_TENDING = 5;

export interface Pace {
  pollMs(): number;
  /** Spreads many repositories' polls over the interval. */
  firstPollMs: number;
  /** The token has been refused, so the login must be read again. */
  onUnauthorized(error: unknown): void;
}

/** All that goes on for one repository. Each kind of work has its own loop, so that none delays a command. */
export class Service {
  private readonly stopping = new AbortController();
  private readonly schedule: Schedule = new Map();
  private readonly watch: Watch;
  private readonly loops: Loop[];
  private reconciled = { at: Number.NEGATIVE_INFINITY, event: 0 };

  constructor(
    watch: Omit<Watch, "isStopping">,
    private readonly pace: Pace,
  ) {
    this.watch = { ...watch, isStopping: () => this.stopping.signal.aborted };
    let nextPollAt = performance.now() + pace.firstPollMs;
    this.loops = [
      this.loop(async () => {
        if (performance.now() >= nextPollAt) {
          nextPollAt = performance.now() + pace.pollMs();
          await this.poll();
        }
        return nextPollAt - performance.now();
      }),
      this.loop(() => handleInbox(this.watch)),
      this.loop(() => sendOutbox(this.watch, "reaction")),
      this.loop(() => sendOutbox(this.watch, "push")),
      // One loop, so that `/omh merge` and the automatic gate never run at once.
      this.loop(async () => Math.min(await sendOutbox(this.watch, "rest"), await this.reconcile())),
    ];
  }

  /** Something has been written to the store. */
  wake(): void {
    for (const loop of this.loops) loop.wake();
  }

  /** A webhook says that a check, a review or a branch has changed. */
  lookAgain(): void {
    for (const entry of this.schedule.values()) if (!entry.isRejected) entry.due = 0;
    this.reconciled.at = Math.min(
      this.reconciled.at,
      performance.now() - this.pace.pollMs() * (POLLS_PER_TENDING - 1),
    );
    this.wake();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.loops.map(({ done }) => done));
  }

  private loop(step: () => Promise<number>): Loop {
    const { limits } = this.watch.github;
    let lastFailure: string | undefined;
    return new Loop(this.stopping.signal, async () => {
      const pausedMs = limits.pausedMs();
      if (pausedMs > 0) return pausedMs;
      try {
        return await step();
      } catch (error) {
        if (answered(error, 401)) this.pace.onUnauthorized(error);
        else if (reasonOf(error) !== lastFailure) this.watch.log(`error: ${reasonOf(error)}`);
        lastFailure = reasonOf(error);
        return this.pace.pollMs();
      }
    });
  }

  private async poll(): Promise<void> {
    const { store, slug } = this.watch;
    try {
      await pollFeed(this.watch);
      updateFeed(store, slug, { problem: undefined });
    } catch (error) {
      updateFeed(store, slug, { problem: reasonOf(error) });
      throw error;
    }
  }

  private async reconcile(): Promise<number> {
    const { store, repo } = this.watch;
    const everyMs = this.pace.pollMs() * POLLS_PER_TENDING;
    const news =
      "SELECT 1 FROM events WHERE id > ? AND repo = ? AND (kind LIKE 'task.%' OR kind LIKE 'job.%') LIMIT 1";
    if (
      performance.now() >= this.reconciled.at + everyMs ||
      store.all(news, this.reconciled.event, repo.key).length > 0
    ) {
      this.reconciled = { at: performance.now(), event: lastEventId(store) };
      await reconcilePulls(this.watch, this.schedule);
    }
    return this.reconciled.at + everyMs - performance.now();
  }
}
