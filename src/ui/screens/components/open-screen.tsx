import { render } from "ink";
import { Component, type ReactNode } from "react";
import { exitWhenTidy } from "../../interruption.ts";
import { Painter } from "../../terminal/painter.ts";
import { TerminalContext } from "./terminal.tsx";

/** The alternate screen, bracketed paste, no cursor, and no wrapping where a terminal draws an emoji wider. */
const TAKE_SCREEN = "\x1b[?1049h\x1b[H\x1b[2J\x1b[?2004h\x1b[?25l\x1b[?7l";
const GIVE_SCREEN = "\x1b[?7h\x1b[?2004l\x1b[?1049l\x1b[?25h";
/** `debug` has Ink write each frame whole, and at once. */
const INK = { patchConsole: false, exitOnCtrlC: false, debug: true, isScreenReaderEnabled: false };

/** Left to itself, the signal would end omh with the terminal still taken. */
const terminate = () => void exitWhenTidy(143);

export interface OpenScreen {
  /** Draws it again soon, once for all the changes until then. */
  redraw(): void;
  close(): void;
}

/** Ink's own boundary would draw the error's message unescaped, on a screen that no longer takes keys. */
class ErrorBoundary extends Component<{ onError(error: Error): void; children: ReactNode }> {
  override state = { hasFailed: false };

  static getDerivedStateFromError() {
    return { hasFailed: true };
  }

  override componentDidCatch(error: Error): void {
    this.props.onError(error);
  }

  override render(): ReactNode {
    return this.state.hasFailed ? null : this.props.children;
  }
}

/** Shows `content` on the whole terminal until it is closed. */
export function openScreen(content: () => ReactNode, color: boolean): OpenScreen {
  const { stdin, stdout } = process;
  const painter = new Painter(stdout);
  const tree = () => (
    <TerminalContext value={{ width: painter.columns, height: painter.rows, color }}>
      <ErrorBoundary onError={fail}>{content()}</ErrorBoundary>
    </TerminalContext>
  );
  // Ink draws before it takes the keyboard, and a key pressed in between would be echoed and changed.
  stdin.setRawMode(true);
  process.stdout.write(TAKE_SCREEN);
  const ink = render(tree(), { ...INK, stdout: painter as NodeJS.WritableStream as NodeJS.WriteStream });
  let isDue = false;
  let isOpen = true;

  function redraw(): void {
    if (isDue) return;
    isDue = true;
    setImmediate(() => {
      isDue = false;
      if (isOpen) ink.rerender(tree());
    });
  }

  function resize(): void {
    painter.forget();
    redraw();
  }

  function close(): void {
    if (!isOpen) return;
    isOpen = false;
    stdout.off("resize", resize);
    process.off("exit", close).off("SIGTERM", terminate);
    painter.stop();
    ink.unmount();
    process.stdout.write(GIVE_SCREEN);
    stdin.setRawMode(false);
  }

  function fail(error: Error): void {
    setImmediate(() => {
      close();
      throw error;
    });
  }

  stdout.on("resize", resize);
  process.on("exit", close).on("SIGTERM", terminate);
  return { redraw, close };
}
