import { EventEmitter } from "node:events";
import { messageOf } from "../core/errors.ts";
import type { Repo, Session } from "../core/session.ts";
import { isBusy } from "./agent.ts";
import { type Entry, glanceAt, study } from "./entry.ts";
import { sessionsIn } from "./listing.ts";
import { overlapsOf } from "./overlaps.ts";
import { followSandboxes, type Sandboxes } from "./sandboxes.ts";
import { UsageMeter } from "./usage.ts";
import { type Watch, watchBranches, watchEdits, watchSessions } from "./watch.ts";

/** chokidar drops a file's changes for 50 ms after one, so each is followed by a second look. */
const SECOND_LOOK_MS = 70;
/** A harness may write its transcript a little after its turn has ended, and long after on a busy machine. */
const TRANSCRIPT_LAGS_MS = [1500, 15_000];
/** Keeps ages fresh, and ends a `starting` that never started. */
const TICK_MS = 30_000;
const MOST_STUDIES = 2;
const LONGEST_REST_MS = 2000;

interface Tracked {
  entry: Entry;
  meter: UsageMeter;
  due: boolean;
  /** From the start of a study until the rest after it is over. */
  occupied: boolean;
  edits?: Watch;
}

/** The live state of sessions. Git runs only for a session that something has happened to. */
export class Board extends EventEmitter<{ change: []; attention: [Entry] }> {
  private readonly tracked = new Map<string, Tracked>();
  private readonly branches = new Map<string, Watch>();
  private readonly closing = new AbortController();
  private sandboxes: Sandboxes | undefined;
  private studies = 0;
  private isLive = false;
  private isResting = false;
  private secondLook: NodeJS.Timeout | undefined;
  /** Why changes may go unseen. */
  watchFault: string | undefined;

  /** With no checkout, it has the sessions of all. */
  constructor(readonly repo: Repo | undefined) {
    super();
    this.glance();
  }

  get entries(): Entry[] {
    return [...this.tracked.values()].map(({ entry }) => entry);
  }

  get engineTrouble(): string | undefined {
    return this.sandboxes && "trouble" in this.sandboxes ? this.sandboxes.trouble : undefined;
  }

  start(): void {
    const { signal } = this.closing;
    if (this.isLive || signal.aborted) return;
    this.isLive = true;
    const onSandboxes = (sandboxes: Sandboxes) => {
      this.sandboxes = sandboxes;
      this.glance();
    };
    const onCommandEnd = (name: string) => this.refresh(({ container }) => container === name);
    void followSandboxes(this.repo, { onSandboxes, onCommandEnd }, signal);
    const files = watchSessions(
      this.repo,
      (change, key, id) => {
        if (change === "work") this.refresh((session) => session.repo.key === key && session.id === id);
        this.glanceSoon();
      },
      (error) => {
        if (error) this.watchFault = messageOf(error);
        this.glance();
        this.refresh();
      },
    );
    const tick = setInterval(() => this.emit("change"), TICK_MS);
    signal.addEventListener("abort", () => {
      clearInterval(tick);
      void files.close();
    });
  }

  close(): void {
    this.closing.abort();
    this.removeAllListeners();
    for (const watch of this.branches.values()) watch.close();
    for (const { edits } of this.tracked.values()) edits?.close();
  }

  /** Has git look again at the chosen sessions. */
  refresh(chosen: (session: Session) => boolean = () => true): void {
    for (const each of this.tracked.values()) if (chosen(each.entry.session)) each.due = true;
    this.studyNext();
  }

  /** Git waits until `work` ends, so that it delays no keys that this process is passing on. Turns are still seen. */
  async whileResting<T>(work: () => Promise<T>): Promise<T> {
    this.isResting = true;
    try {
      return await work();
    } finally {
      this.isResting = false;
      this.studyNext();
    }
  }

  private glanceSoon(): void {
    if (!this.secondLook) this.glance();
    const again = () => {
      this.secondLook = undefined;
      this.glance();
      setTimeout(() => this.secondLook || this.glance(), SECOND_LOOK_MS).unref();
    };
    this.secondLook ??= setTimeout(again, SECOND_LOOK_MS).unref();
  }

  private stateOf({ container }: Session) {
    if (!this.sandboxes) return undefined;
    if ("trouble" in this.sandboxes) return "unknown";
    return this.sandboxes.running.has(container) ? "up" : "stopped";
  }

  private glance(): void {
    if (this.closing.signal.aborted) return;
    const before = new Map(this.tracked);
    this.tracked.clear();
    for (const session of sessionsIn(this.repo)) {
      const each = before.get(session.container) ?? this.track(session);
      before.delete(session.container);
      this.tracked.set(session.container, each);
      const was = each.entry.agent;
      const { agent } = Object.assign(each.entry, glanceAt(session, this.stateOf(session)));
      if (!was || !agent || isBusy(agent) || !["asking", "waiting", "idle"].includes(agent.state)) continue;
      if (isBusy(was) || agent.turns > was.turns) this.turnEnded(each.entry);
    }
    for (const { edits } of before.values()) edits?.close();
    if (before.size > 0) this.findOverlaps();
    this.emit("change");
    this.studyNext();
  }

  private turnEnded(entry: Entry): void {
    this.emit("attention", entry);
    for (const lag of TRANSCRIPT_LAGS_MS)
      setTimeout(() => this.refresh((session) => session === entry.session), lag).unref();
  }

  private track(session: Session): Tracked {
    const { repo } = session;
    const onMove = () => this.refresh((other) => other.repo.key === repo.key);
    if (!this.branches.has(repo.key)) this.branches.set(repo.key, watchBranches(repo, onMove));
    const entry = { session, blocked: [], overlaps: [], revision: 0 };
    return { entry, meter: new UsageMeter(session), due: this.isLive, occupied: false };
  }

  private findOverlaps(): void {
    const { entries } = this;
    const found = overlapsOf(
      entries.map(({ session: { id, repo }, work }) => ({ id, checkout: repo.key, work })),
    );
    for (const [at, entry] of entries.entries()) entry.overlaps = found[at] ?? [];
  }

  private studyNext(): void {
    if (!this.isLive || this.isResting || this.closing.signal.aborted) return;
    const waiting = [...this.tracked.values()].filter(({ due, occupied }) => due && !occupied);
    waiting.sort((one, other) => one.entry.revision - other.entry.revision);
    for (const each of waiting.slice(0, MOST_STUDIES - this.studies)) void this.studyOne(each);
  }

  private async studyOne(each: Tracked): Promise<void> {
    const [{ entry }, began] = [each, performance.now()];
    Object.assign(each, { due: false, occupied: true });
    this.studies += 1;
    const found = await study(entry.session, each.meter);
    this.studies -= 1;
    Object.assign(entry, found, { revision: entry.revision + 1 });
    const earlier = each.edits;
    const onEdit = () => this.refresh((session) => session === entry.session);
    if (this.tracked.get(entry.session.container) === each && !this.closing.signal.aborted)
      each.edits = watchEdits(entry.session, found.work.changedFiles, onEdit);
    earlier?.close();
    this.findOverlaps();
    this.emit("change");
    this.studyNext();
    // An agent that writes without a pause must not keep git running without one.
    const rest = Math.min(
      LONGEST_REST_MS,
      (performance.now() - began) * (entry.agent && isBusy(entry.agent) ? 2 : 0.5),
    );
    setTimeout(() => {
      each.occupied = false;
      this.studyNext();
    }, rest).unref();
  }
}
