import xterm from "@xterm/headless";
import fc from "fast-check";
import { expect, test } from "vitest";
import { TerminalModes } from "../../src/ui/terminal/modes.ts";

async function modesAfter(output: string) {
  const terminal = new xterm.Terminal({ allowProposedApi: true });
  await new Promise((resolve) => terminal.write(output, () => resolve(undefined)));
  return { ...terminal.modes, screen: terminal.buffer.active.type };
}

const change = fc.tuple(
  fc.constantFrom("1", "7", "1004", "1049", "2004", "1002;1006"),
  fc.constantFrom("h", "l"),
);
const output = fc.array(
  fc.oneof(
    change.map(([mode, to]) => `\x1b[?${mode}${to}`),
    fc.constantFrom("é", "\x1b[31m", "h"),
  ),
);

test("however output is cut, its modes can be undone, and set on another terminal", async () => {
  const property = fc.asyncProperty(output, fc.integer({ min: 1, max: 9 }), async (pieces, size) => {
    const bytes = Buffer.from(pieces.join(""));
    const modes = new TerminalModes();
    for (let at = 0; at < bytes.length; at += size) modes.observe(bytes.subarray(at, at + size));
    expect(await modesAfter(bytes + modes.undoing())).toEqual(await modesAfter(""));
    expect(await modesAfter(modes.setting())).toEqual(await modesAfter(`${bytes}`));
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

test("keyboard protocols are popped as far as they were pushed", () => {
  const modes = new TerminalModes();
  modes.observe(Buffer.from("\x1b[>1u\x1b[>5u\x1b[<u\x1b[>3u\x1b[>4;2m"));
  expect([modes.setting(), modes.undoing()]).toEqual(["\x1b[>1u\x1b[>3u\x1b[>4;2m", "\x1b[<2u\x1b[>4m"]);
});
