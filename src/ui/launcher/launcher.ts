import { ignored } from "../../core/debug.ts";
import { messageOf } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { plural } from "../../core/text.ts";
import type { Entry } from "../../overview/entry.ts";
import { dim, type Line, styled } from "../spans.ts";
import type { Viewport } from "../viewport.ts";
import type { Means } from "./actions.ts";
import { confirmDialog, type Dialog } from "./dialog.ts";
import type { Host, LiveBoard, LiveJobs } from "./host.ts";
import {
  carryOut,
  failureReport,
  inCheckout,
  type OperationOrder,
  type Order,
  type ProgramOrder,
  type Report,
} from "./order.ts";
import { JOB_TABS, SESSION_TABS } from "./panes.ts";
import { Place } from "./place.ts";
import { dialogReporter } from "./reporter.ts";
import { SlowPane } from "./slow-pane.ts";

/** What the launcher needs of the terminal that it is drawn on. */
export interface Stage {
  redraw(): void;
  notify(text: string): void;
  /** Gives the terminal up while `work` runs. If `pause` says so, what it printed stays until a key is pressed. */
  lend<T>(work: () => Promise<T>, pause: (result: T) => boolean): Promise<T>;
  quit(): void;
}

/** An operation that has not ended. */
interface Running {
  title: string;
  progress?: string | undefined;
  report?: Promise<Report>;
}

const CANCELLED = Symbol("cancelled");

const STATUS_STYLES = {
  done: "green",
  "needs reading": "yellow",
  failed: "red",
  "may need the terminal": "red",
} as const;

/** The launcher's state, and the running of its actions. */
export class Launcher {
  board: LiveBoard;
  sessions: Place;
  jobs: { feed: LiveJobs; place: Place } | undefined;
  dialog: (Dialog<unknown> & { close(answer: { answer: unknown } | undefined): void }) | undefined;
  help: Viewport | undefined;
  isZoomed = false;
  /** From an action's key until its order starts. */
  isPreparing = false;
  status: Line = [];
  readonly running = new Set<Running>();
  /** Of the last order that had anything to say. */
  private report: Report | undefined;
  private isLeaving = false;
  slowPane = new SlowPane(() => this.stage.redraw());
  private asked: Promise<unknown> = Promise.resolve();

  constructor(
    readonly host: Host,
    readonly stage: Stage,
  ) {
    [this.board, this.sessions] = this.open(host.repo);
  }

  get place(): Place {
    return this.jobs?.place ?? this.sessions;
  }

  get selected(): Entry | undefined {
    return this.board.entries[this.sessions.at];
  }

  get statusLine(): Line {
    if (this.status.length > 0 || this.running.size === 0) return this.status;
    const each = [...this.running].map(({ title, progress }) => `${title}…${progress ? ` ${progress}` : ""}`);
    return [styled("cyan", each.join("; "))];
  }

  private open(repo: Repo | undefined): [LiveBoard, Place] {
    const board = this.host.openBoard(repo);
    board.on("change", () => this.stage.redraw());
    board.on("attention", ({ session, name, agent }) =>
      this.stage.notify(
        `${name ?? session.id} ${agent?.state === "idle" ? "has ended" : "is waiting for you"}`,
      ),
    );
    return [board, new Place(SESSION_TABS, () => board.entries.map(({ session }) => session.container))];
  }

  toggleScope(): void {
    const repo = this.board.repo ? undefined : this.host.repo;
    this.board.close();
    this.slowPane = new SlowPane(() => this.stage.redraw());
    [this.board, this.sessions] = this.open(repo);
    this.board.start();
  }

  async toggleJobs(): Promise<undefined> {
    const { jobs, host, board, stage } = this;
    jobs?.feed.close();
    this.jobs = undefined;
    if (jobs) return;
    const feed = await host.openJobs(board.repo, () => stage.redraw());
    const place = new Place(JOB_TABS, () => feed.jobs.map(({ id }) => id));
    place.select(feed.jobs.findLastIndex(({ depth }) => depth === 0));
    this.jobs = { feed, place };
  }

  /** One question at a time: an operation's waits for the one that is open. */
  ask = <T>(dialog: Dialog<T>): Promise<T> => {
    const show = () =>
      new Promise<T>((resolve, reject) => {
        if (this.isLeaving) return reject(CANCELLED);
        const close = (given: { answer: unknown } | undefined) => {
          this.dialog = undefined;
          if (given) resolve(given.answer as T);
          else reject(CANCELLED);
        };
        [this.dialog, this.help] = [{ ...dialog, close }, undefined];
        dialog.onShown?.();
        this.stage.redraw();
      });
    const answer = this.asked.then(show);
    this.asked = answer.catch(ignored);
    return answer;
  };

  /** The same, but a cancelled question has no answer. */
  private answer = <T>(dialog: Dialog<T>): Promise<T | undefined> => this.ask(dialog).catch(ignored);

  /** Asks an action's questions, then runs the order that it comes to. */
  async act(
    repo: Repo | undefined,
    action: (means: Means) => Order | undefined | Promise<Order | undefined>,
  ) {
    try {
      const order = await this.prepare(action);
      if (order && repo) await this.run(order, repo);
    } catch (error) {
      if (error !== CANCELLED) this.status = [styled("red", messageOf(error))];
    }
    this.stage.redraw();
  }

  private async prepare(action: Parameters<Launcher["act"]>[1]): Promise<Order | undefined> {
    this.isPreparing = true;
    try {
      return await action({ ...this.host, ask: this.ask });
    } finally {
      this.isPreparing = false;
    }
  }

  private async run(order: Order, repo: Repo): Promise<void> {
    const { selected } = this;
    const before = this.sessions.ids();
    const report = await ("enter" in order ? this.enter(order, repo) : this.operate(order, repo));
    this.board.refresh((session) => session === selected?.session);
    const made = this.sessions.ids().findIndex((id) => !before.includes(id));
    const hasMovedOn = this.isPreparing || (selected !== undefined && this.selected !== selected);
    if (order.makesSession && made >= 0 && !hasMovedOn) this.sessions.select(made);
    if (!report) return;
    this.report = report;
    const more = report.notices > 0 ? `  ${plural(report.notices, "notice")}: press i` : "";
    this.status = [styled(STATUS_STYLES[report.outcome], report.gist), dim(more)];
    if (report.outcome === "done") return;
    if (report.outcome !== "may need the terminal" || "enter" in order || order.onTerminal)
      return this.showReport();
    const again = await this.answer(
      confirmDialog(report.title, report.text, ["t", "try it again on the terminal"]),
    );
    if (again) await this.run({ ...order, onTerminal: true }, repo);
  }

  private lend: Stage["lend"] = (work, pause) => this.board.whileResting(() => this.stage.lend(work, pause));

  /** A program that ends well has nothing to report. */
  private async enter(order: ProgramOrder, repo: Repo): Promise<Report | undefined> {
    const began = performance.now();
    const pause = (code: number) => this.host.dryRun || order.leftMessage(code, performance.now() - began);
    try {
      const code = await this.lend(() => inCheckout(this.host, repo, true, order.enter), pause);
      if (code !== 0) this.status = [styled("red", `${order.title} ended with code ${code}`)];
      return undefined;
    } catch (error) {
      return failureReport(order, error);
    }
  }

  private async operate(order: OperationOrder, repo: Repo): Promise<Report> {
    const { host, stage } = this;
    const running: Running = { title: order.title };
    const showProgress = (text: string | undefined) => {
      running.progress = text;
      stage.redraw();
    };
    this.running.add(running);
    stage.redraw();
    const start = (reporter: Reporter) => carryOut(order, host, repo, reporter);
    running.report = order.onTerminal
      ? this.lend(
          () => start(host.terminalReporter),
          () => false,
        )
      : start(dialogReporter(order.title, { answer: this.answer, showProgress }));
    return running.report.finally(() => this.running.delete(running));
  }

  async showReport(): Promise<void> {
    const { report } = this;
    if (report) await this.answer(confirmDialog(report.title, report.text, ["esc", "close"]));
  }

  /** Lets the operations that are running end, and answers no to all that they ask. */
  leave(): Promise<Report[]> {
    this.isLeaving = true;
    this.dialog?.close(undefined);
    return Promise.all([...this.running].flatMap(({ report }) => report ?? []));
  }
}
