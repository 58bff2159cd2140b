import { ignored } from "../../core/debug.ts";
import { messageOf } from "../../core/errors.ts";
import { type Repo, SHELL } from "../../core/session.ts";
import { shellCommand } from "../../core/text.ts";
import type { Entry } from "../../overview/entry.ts";
import { dim, type Line, styled } from "../spans.ts";
import type { Viewport } from "../viewport.ts";
import type { Means, Order } from "./actions.ts";
import { confirmDialog, type Dialog } from "./dialog.ts";
import type { Host, LiveBoard, LiveJobs, RunCommand } from "./host.ts";
import { JOB_TABS, SESSION_TABS } from "./panes.ts";
import { GitLocation } from "./place.ts";
import { SlowPane } from "./slow-pane.ts";

type Outcome = Awaited<ReturnType<RunCommand>>;

/** What the launcher needs of the terminal that it is drawn on. */
export interface Stage {
  redraw(): void;
  notify(text: string): void;
  /** Gives the terminal up while `work` runs. If `pause` says so, what it printed stays until a key is pressed. */
  lend(work: () => Promise<Outcome>, pause: (outcome: Outcome) => boolean): Promise<Outcome>;
  quit(): void;
}

const CANCELLED = Symbol("cancelled");
const BRIEF_MS = 3000;

const commandOf = (words: string[]) => shellCommand(["omh", ...words]);

/** Whether a program's last words are still unread. A shell's code is only that of its last command. */
function leftMessage([, verb]: string[], code: number, tookMs: number): boolean {
  return verb === "attach" || (code !== 0 && (verb !== SHELL || tookMs < BRIEF_MS));
}

function gistOf([first]: string[], output: string): string {
  const line = /^(?!omh:)\S.*/m.exec(output)?.[0].replace(/:$/, ".") ?? "";
  return first === "--new" ? `Started ${line}.` : line;
}

/** The launcher's state, and the running of its actions. */
export class Launcher {
  board: LiveBoard;
  sessions: GitLocation;
  jobs: { feed: LiveJobs; place: GitLocation } | undefined;
  dialog: (Dialog<unknown> & { close(answer: { answer: unknown } | undefined): void }) | undefined;
  help: Viewport | undefined;
  isZoomed = false;
  /** From an action's key until its command starts. */
  isPreparing = false;
  status: Line = [];
  readonly running: string[] = [];
  slowPane = new SlowPane(() => this.stage.redraw());
  private asked: Promise<unknown> = Promise.resolve();

  constructor(
    readonly host: Host,
    readonly stage: Stage,
  ) {
    [this.board, this.sessions] = this.open(host.repo);
  }

  get place(): GitLocation {
    return this.jobs?.place ?? this.sessions;
  }

  get selected(): Entry | undefined {
    return this.board.entries[this.sessions.at];
  }

  get statusLine(): Line {
    if (this.status.length > 0 || this.running.length === 0) return this.status;
    return [styled("cyan", `Running ${this.running.join("; ")}…`)];
  }

  private open(repo: Repo | undefined): [LiveBoard, GitLocation] {
    const board = this.host.openBoard(repo);
    board.on("change", () => this.stage.redraw());
    board.on("attention", ({ session, name, agent }) =>
      this.stage.notify(
        `${name ?? session.id} ${agent?.state === "idle" ? "has ended" : "is waiting for you"}`,
      ),
    );
    return [
      board,
      new GitLocation(SESSION_TABS, () => board.entries.map(({ session }) => session.container)),
    ];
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
    const place = new GitLocation(JOB_TABS, () => feed.jobs.map(({ id }) => id));
    place.select(feed.jobs.findLastIndex(({ depth }) => depth === 0));
    this.jobs = { feed, place };
  }

  /** One question at a time: a command's failure waits for the one that is open. */
  ask = <T>(dialog: Dialog<T>): Promise<T> => {
    const show = () =>
      new Promise<T>((resolve, reject) => {
        const close = (given: { answer: unknown } | undefined) => {
          this.dialog = undefined;
          if (given) resolve(given.answer as T);
          else reject(CANCELLED);
        };
        [this.dialog, this.help] = [{ ...dialog, close }, undefined];
        this.stage.redraw();
      });
    const answer = this.asked.then(show);
    this.asked = answer.catch(ignored);
    return answer;
  };

  /** Asks an action's questions, then runs the command that it comes to. */
  async act(
    repo: Repo | undefined,
    action: (means: Means) => Order | undefined | Promise<Order | undefined>,
  ) {
    try {
      this.isPreparing = true;
      const order = await (async () => action({ readers: this.host.readers, ask: this.ask }))().finally(
        () => {
          this.isPreparing = false;
        },
      );
      if (order && repo) await this.carryOut(order, repo);
    } catch (error) {
      if (error !== CANCELLED) this.status = [styled("red", messageOf(error))];
    }
    this.stage.redraw();
  }

  private async carryOut({ words, mode = "background" }: Order, repo: Repo): Promise<void> {
    const [command, began, before] = [commandOf(words), Date.now(), this.sessions.ids()];
    const run = () => this.host.run(words, repo.root, mode);
    const pause = ({ code }: Outcome) =>
      mode === "answer" ? code !== 0 : this.host.dryRun || leftMessage(words, code, Date.now() - began);
    this.running.push(command);
    this.stage.redraw();
    const { code, output } = await (mode === "background" ? run() : this.stage.lend(run, pause));
    this.running.splice(this.running.indexOf(command), 1);
    this.board.refresh((session) => session.repo.key === repo.key && session.id === words[0]);
    const made = this.sessions.ids().findIndex((id) => !before.includes(id));
    if (words[0] === "--new" && made >= 0) this.sessions.select(made);
    if (code !== 0 && output) return this.showFailure(words, repo, output);
    if (code !== 0) this.status = [styled("red", `${command} ended with code ${code}`)];
    else if (mode !== "program") this.status = [styled("green", gistOf(words, output)), dim(`  ${command}`)];
    if (/^omh: warning:/m.test(output)) await this.ask(confirmDialog(command, output, ["esc", "close"]));
  }

  /** Some commands fail only for want of a terminal to ask on: a passphrase, or trust in a setting. */
  private async showFailure(words: string[], repo: Repo, output: string): Promise<void> {
    const title = `${commandOf(words)} did not succeed`;
    const again = await this.ask(confirmDialog(title, output, ["t", "try it again on the terminal"]));
    // What the user agreed to lose may have grown since, so the command asks for itself.
    if (again) await this.carryOut({ words: words.filter((word) => word !== "--yes"), mode: "answer" }, repo);
  }
}
