import { Text } from "ink";
import { printableLine } from "../../../core/text.ts";
import type { Asking } from "./asking.ts";

export function Question({ step, typed, at }: Asking) {
  const answer =
    step.kind === "text"
      ? `> ${typed.toSpliced(at, 0, "▏").join("")}`
      : step.choices.map((choice, index) => (index === at ? `[${choice}]` : ` ${choice} `)).join(" ");
  return <Text>{`${printableLine(step.label)} ${answer}`}</Text>;
}
