import type { Key } from "ink";
import { startTyping, type Typing, typeKey } from "../../terminal/typing.ts";
import type { Step } from "./model.ts";

/** A question and the answer so far. `at` is the cursor in `typed`, or the chosen one of the choices. */
export interface Asking extends Typing {
  step: Extract<Step, { kind: "text" | "choice" }>;
}

export function begin(step: Asking["step"]): Asking {
  if (step.kind === "choice")
    return { step, typed: [], at: Math.max(0, step.choices.indexOf(step.initial ?? "")) };
  return { step, ...startTyping(step.initial) };
}

export function answerSoFar({ step, typed, at }: Asking): string {
  return step.kind === "text" ? typed.join("") : (step.choices[at] ?? "");
}

export function afterKey(asking: Asking, input: string, key: Key): Asking {
  const { step, at } = asking;
  if (step.kind === "text") return { step, ...typeKey(asking, input, key) };
  const back = key.leftArrow || key.upArrow || input === "h";
  const forth = key.rightArrow || key.downArrow || key.tab || input === "l";
  return { ...asking, at: (at + step.choices.length + Number(forth) - Number(back)) % step.choices.length };
}
