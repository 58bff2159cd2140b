import type { Writable } from "node:stream";
import { Box, render, Text, useInput } from "ink";
import type { OnKey } from "../terminal/keystrokes.ts";

export interface Mounted {
  draw(lines: string[]): void;
  unmount(): void;
}

/** `debug` has Ink write each frame whole, and at once. */
const INK = { patchConsole: false, exitOnCtrlC: false, debug: true };

export function Screen({ lines, onKey }: { lines: string[]; onKey: OnKey }) {
  useInput(onKey);
  return (
    <Box flexDirection="column">
      {lines
        .map((text, row) => ({ text, row }))
        .map(({ text, row }) => (
          <Text key={row}>{text || " "}</Text>
        ))}
    </Box>
  );
}

export function mount(lines: string[], onKey: OnKey, frames: Writable): Mounted {
  const screen = (shown: string[]) => <Screen lines={shown} onKey={onKey} />;
  const ink = render(screen(lines), { ...INK, stdout: frames as NodeJS.WriteStream });
  return { draw: (next) => ink.rerender(screen(next)), unmount: () => ink.unmount() };
}
