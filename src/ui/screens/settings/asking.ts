import type { Key } from "ink";
import type { Step } from "./model.ts";

/** A question and the answer so far. `at` is the cursor in `typed`, or the chosen one of the choices. */
export interface Asking {
  step: Extract<Step, { kind: "text" | "choice" }>;
  typed: string[];
  at: number;
}

export function begin(step: Asking["step"]): Asking {
  if (step.kind === "choice")
    return { step, typed: [], at: Math.max(0, step.choices.indexOf(step.initial ?? "")) };
  const typed = [...step.initial];
  return { step, typed, at: typed.length };
}

export function answerSoFar({ step, typed, at }: Asking): string {
  return step.kind === "text" ? typed.join("") : (step.choices[at] ?? "");
}

export function afterKey(asking: Asking, input: string, key: Key): Asking {
  const { step, typed, at } = asking;
  if (step.kind === "choice") {
    const back = key.leftArrow || key.upArrow || input === "h";
    const forth = key.rightArrow || key.downArrow || key.tab || input === "l";
    return { ...asking, at: (at + step.choices.length + Number(forth) - Number(back)) % step.choices.length };
  }
  if (key.leftArrow) return { ...asking, at: Math.max(0, at - 1) };
  if (key.rightArrow) return { ...asking, at: Math.min(typed.length, at + 1) };
  if (key.home || (key.ctrl && input === "a")) return { ...asking, at: 0 };
  if (key.end || (key.ctrl && input === "e")) return { ...asking, at: typed.length };
  if (key.ctrl) return input === "u" ? { step, typed: typed.slice(at), at: 0 } : asking;
  if (key.backspace || key.delete)
    return at === 0 ? asking : { step, typed: typed.toSpliced(at - 1, 1), at: at - 1 };
  const added = [...input.replace(/\p{Cc}/gu, "")];
  return { step, typed: [...typed.slice(0, at), ...added, ...typed.slice(at)], at: at + added.length };
}
