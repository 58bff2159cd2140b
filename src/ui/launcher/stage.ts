import { once } from "node:events";
import { printableLine } from "../../core/text.ts";
import { mask } from "../../masking/mask.ts";
import type { Mounted } from "../screens/launcher.tsx";
import { draw } from "../spans.ts";
import { frameOf } from "./frame.ts";
import type { Host } from "./host.ts";
import { keyHandler } from "./keys.ts";
import { Launcher, type Stage } from "./launcher.ts";
import { Painter } from "./painter.ts";

/** The alternate screen, bracketed paste, no cursor, and no wrapping where a terminal draws an emoji wider. */
const TAKE_SCREEN = "\x1b[?1049h\x1b[H\x1b[2J\x1b[?2004h\x1b[?25l\x1b[?7l";
const GIVE_SCREEN = "\x1b[?7h\x1b[?2004l\x1b[?1049l\x1b[?25h";
const BELL = "\x07";

/** Node starts and stops reading the keyboard a tick after it is told to, and Ink lets go of it as late. */
async function stopReading(): Promise<void> {
  await new Promise(setImmediate);
  process.stdin.resume().pause();
  await new Promise(setImmediate);
}

/** Keeps the launcher on this terminal, except while a command has borrowed it. */
class TerminalStage implements Stage {
  readonly launcher: Launcher;
  private readonly onKey: ReturnType<typeof keyHandler>;
  private readonly painter = new Painter(process.stdout);
  private ink: Mounted | undefined;
  private isShown = false;
  private drawn = "";
  private isDue = false;

  constructor(private readonly host: Host) {
    this.launcher = new Launcher(host, this);
    this.onKey = keyHandler(this.launcher);
  }

  private lines(): string[] {
    const frame = frameOf(this.launcher, this.painter.columns, this.painter.rows);
    return frame.map((line) => draw(line, this.host.color));
  }

  /** The first frame does not wait for Ink to load, and keys that are pressed meanwhile wait in the terminal. */
  async show(): Promise<void> {
    this.isShown = true;
    process.stdin.setRawMode(true);
    process.stdout.write(TAKE_SCREEN);
    this.painter.forget();
    this.painter.write(this.lines().join("\n"));
    const { mount } = await import("../screens/launcher.tsx");
    const lines = this.lines();
    this.drawn = lines.join("\n");
    this.ink = mount(lines, this.onKey, this.painter);
  }

  hide(): void {
    if (!this.isShown) return;
    this.isShown = false;
    this.ink?.unmount();
    this.ink = undefined;
    process.stdout.write(GIVE_SCREEN);
    process.stdin.setRawMode(false);
  }

  resize(): void {
    this.painter.forget();
    this.drawn = "";
    this.redraw();
  }

  redraw(): void {
    if (this.isDue) return;
    this.isDue = true;
    setImmediate(() => {
      this.isDue = false;
      const lines = this.ink && this.lines();
      if (!lines || lines.join("\n") === this.drawn) return;
      this.drawn = lines.join("\n");
      this.ink?.draw(lines);
    });
  }

  notify(text: string): void {
    // OSC 9 could land inside one of the sequences that a program is writing, which a bell survives.
    process.stdout.write(this.ink ? `\x1b]9;omh: ${printableLine(mask(text))}\x1b\\${BELL}` : BELL);
  }

  lend: Stage["lend"] = async (work, pause) => {
    const { stdin, stdout } = process;
    this.hide();
    await stopReading();
    const ignore = () => {};
    process.on("SIGINT", ignore).on("SIGQUIT", ignore);
    // A harness draws from where the cursor is, so what is on the screen goes to the scrollback.
    stdout.write(`${"\n".repeat(stdout.rows)}\x1b[H`);
    const outcome = await work();
    process.off("SIGINT", ignore).off("SIGQUIT", ignore);
    if (pause(outcome)) {
      stdout.write("\nPress any key to go back to omh.");
      stdin.setRawMode(true).ref();
      await once(stdin.resume(), "data");
      stdout.write("\n");
      await stopReading();
    }
    await this.show();
    return outcome;
  };

  quit(): void {
    process.exit(0);
  }
}

/** It ends the process, so that no watch or request that is still open delays the shell's prompt. */
export async function showLauncher(host: Host): Promise<never> {
  const stage = new TerminalStage(host);
  process.on("exit", () => stage.hide());
  process.on("SIGTERM", () => process.exit(143)).on("SIGHUP", () => process.exit(129));
  process.stdout.on("resize", () => stage.resize()).on("error", () => process.exit(129));
  const shown = stage.show();
  stage.launcher.board.start();
  await shown;
  return new Promise(() => {});
}
