import type { Key } from "ink";

export type OnKey = (input: string, key: Key) => void;

export type KeyHint = [key: string, meaning: string];

export interface KeyHandlers {
  press: OnKey;
  /** Gets pasted text, on one line, in as many pieces as it arrives in. */
  paste: OnKey;
}

/** What a terminal says of itself, which may be its late answer to a harness. Ink has taken off the Escape. */
const REPORT = /^\[([?>=]?[\d;:]+\$?[@-~]|[IO])$/;

function keyOf(character: string, run: Key): Parameters<OnKey> {
  const key = { ...run, return: character === "\r", tab: character === "\t", delete: character === "\x7f" };
  if (key.return || key.tab || key.delete || character >= " ") return [character, key];
  return [String.fromCharCode(character.charCodeAt(0) + 0x60), { ...key, ctrl: true }];
}

/** Ink hands over keys that were read together as one run. This tells them apart, and from a paste. */
export function keystrokes({ press, paste }: KeyHandlers): OnKey {
  let isPasting = false;
  return (input, key) => {
    if (input === "[200~" || input === "[201~") isPasting = input === "[200~";
    else if (isPasting) paste(key.tab ? " " : input.replace(/\s/g, " "), { ...key, return: false });
    else if (input.length <= 1 || key.ctrl) press(input, key);
    else if (!REPORT.test(input)) for (const character of input) press(...keyOf(character, key));
  };
}

/** Node starts and stops reading the keyboard a tick after it is told to, and Ink lets go of it as late. */
export async function stopReading(): Promise<void> {
  await new Promise(setImmediate);
  process.stdin.resume().pause();
  await new Promise(setImmediate);
}
