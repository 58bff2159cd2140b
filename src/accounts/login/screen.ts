const ROWS = 60;

/**
 * The last token in a recording of a terminal. It is played back, because a screen is drawn with cursor
 * moves and breaks a long token over lines; the token is the whole of its paragraph.
 */
export async function tokenShown(
  recording: Buffer | undefined,
  pattern: string,
  columns: number,
): Promise<string | undefined> {
  const { default: xterm } = await import("@xterm/headless");
  const terminal = new xterm.Terminal({ cols: columns, rows: ROWS, allowProposedApi: true });
  await new Promise<void>((resolve) => terminal.write(recording ?? "", resolve));
  const screen = terminal.buffer.active;
  const lines = Array.from({ length: screen.length }, (_, row) =>
    screen.getLine(row)?.translateToString().trim(),
  );
  terminal.dispose();
  const paragraphs = lines.join("\n").split(/\n\n+/);
  const whole = new RegExp(`^(?:${pattern})$`);
  return paragraphs.map((text) => text.replaceAll("\n", "")).findLast((text) => whole.test(text));
}
