import { once } from "node:events";
import { printableLine } from "../../core/text.ts";
import { mask } from "../../secrets/masking/mask.ts";
import type { OpenScreen } from "../screens/components/open-screen.tsx";
import { stopReading } from "../terminal/keystrokes.ts";
import type { Host } from "./host.ts";
import { Launcher, type Stage } from "./launcher.ts";

const BELL = "\x07";

/** Keeps the launcher on this terminal, except while a command has borrowed it. */
class TerminalStage implements Stage {
  readonly launcher: Launcher;
  private screen: OpenScreen | undefined;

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
  process.on("SIGTERM", () => process.exit(143)).on("SIGHUP", () => process.exit(129));
  process.stdout.on("error", () => process.exit(129));
  await stage.show();
  stage.launcher.board.start();
  return new Promise(() => {});
}
