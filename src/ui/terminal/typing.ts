import type { Key } from "ink";

/** A line of text that is being edited, and the cursor's place in it. */
export interface Typing {
  typed: string[];
  at: number;
}

export const CURSOR = "▏";

export const startTyping = (initial: string): Typing => ({ typed: [...initial], at: [...initial].length });

export const withCursor = ({ typed, at }: Typing): string => `> ${typed.toSpliced(at, 0, CURSOR).join("")}`;

export function typeKey({ typed, at }: Typing, input: string, key: Key): Typing {
  if (key.leftArrow) return { typed, at: Math.max(0, at - 1) };
  if (key.rightArrow) return { typed, at: Math.min(typed.length, at + 1) };
  if (key.home || (key.ctrl && input === "a")) return { typed, at: 0 };
  if (key.end || (key.ctrl && input === "e")) return { typed, at: typed.length };
  if (key.ctrl) return input === "u" ? { typed: typed.slice(at), at: 0 } : { typed, at };
  if (key.backspace || key.delete)
    return at === 0 ? { typed, at } : { typed: typed.toSpliced(at - 1, 1), at: at - 1 };
  const added = [...input.replace(/\p{Cc}/gu, "")];
  return { typed: [...typed.slice(0, at), ...added, ...typed.slice(at)], at: at + added.length };
}
