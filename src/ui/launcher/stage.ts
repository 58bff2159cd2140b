import { once } from "node:events";
import { printable, printableLine } from "../../core/text.ts";
import { mask } from "../../secrets/masking/mask.ts";
import { exitWhenTidy, hostActions } from "../interruption.ts";
import type { OpenScreen } from "../screens/components/open-screen.tsx";
import { stopReading } from "../terminal/keystrokes.ts";
import type { Host } from "./host.ts";
import { Launcher, type Stage } from "./launcher.ts";

const BELL = "\x07";

async function waitForKey(): Promise<void> {
  const { stdin, stdout } = process;
  stdout.write("Press any key to go back to omh.");
  stdin.setRawMode(true);
  await once(stdin.resume(), "data");
  stdout.write("\n");
  await stopReading();
}

/** Keeps the launcher on this terminal, except while it is lent. */
class TerminalStage implements Stage {
  readonly launcher: Launcher;
  private screen: OpenScreen | undefined;
  private isQuitting = false;

  constructor(host: Host) {
    this.launcher = new Launcher(host, this);
  }

  /** Keys that are pressed while Ink loads wait in the terminal, unechoed. */
  async show(): Promise<void> {
    process.stdin.setRawMode(true);
    const { openLauncher } = await import("../screens/launcher.tsx");
    this.screen = openLauncher(this.launcher);
  }

  private hide(): void {
    this.screen?.close();
    this.screen = undefined;
  }

  redraw(): void {
    this.screen?.redraw();
  }

  notify(text: string): void {
    // OSC 9 could land inside one of the sequences that a program is writing, which a bell survives.
    process.stdout.write(this.screen ? `\x1b]9;omh: ${printableLine(mask(text))}\x1b\\${BELL}` : BELL);
  }

  lend: Stage["lend"] = async (work, pause) => {
    const { stdin, stdout } = process;
    this.hide();
    await stopReading();
    stdin.ref();
    // A harness draws from where the cursor is, so what is on the screen goes to the scrollback.
    stdout.write(`${"\n".repeat(stdout.rows)}\x1b[H`);
    try {
      const result = await this.survivingInterrupt(work);
      // A harness that was left has its cursor above its last lines, where the shell's prompt would later land.
      stdout.write("\n\x1b[J");
      if (pause(result)) await waitForKey();
      return result;
    } finally {
      // Ink would start reading just before a borrower's last pause took effect, and then get no keys.
      await stopReading();
      if (!this.isQuitting) await this.show();
    }
  };

  /** Ctrl-C ends a git that is asking for a password, and must not end the launcher with it. */
  private async survivingInterrupt<T>(work: () => Promise<T>): Promise<T> {
    let isWarned = false;
    const onInterrupt = () => {
      if (isWarned) return this.quit(130);
      isWarned = true;
      process.stderr.write("\nAnother Ctrl-C quits omh.\n");
    };
    process.on("SIGINT", onInterrupt).on("SIGQUIT", onInterrupt);
    try {
      return await work();
    } finally {
      process.off("SIGINT", onInterrupt).off("SIGQUIT", onInterrupt);
    }
  }

  quit(code = 0): void {
    void exitWhenTidy(code);
  }

  /** An operation that is running is not cut short, even when the terminal has closed. */
  async finishActions(): Promise<void> {
    this.isQuitting = true;
    const titles = [...this.launcher.running].map(({ title }) => title);
    if (titles.length === 0) return;
    const say = (text: string) => process.stdout.write(`${printable(mask(text))}\n`);
    this.hide();
    process.on("SIGINT", () => process.exit(130));
    say(`Waiting for this to end, unless you press Ctrl-C: ${titles.join("; ")}`);
    for (const { title, text } of await this.launcher.leave()) say(`${title}:\n${text}`);
  }
}

/** It ends the process, so that no watch or request that is still open delays the shell's prompt. */
export async function showLauncher(host: Host): Promise<never> {
  const stage = new TerminalStage(host);
  const onClosed = () => stage.quit(129);
  hostActions(() => stage.finishActions());
  process.on("SIGTERM", () => stage.quit(143)).on("SIGHUP", onClosed);
  process.stdout.on("error", onClosed);
  process.stdin.on("error", onClosed);
  await stage.show();
  stage.launcher.board.start();
  return new Promise(() => {});
}
