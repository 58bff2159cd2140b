import type { Key } from "ink";
import { type Asking, afterKey, answerSoFar, begin } from "../screens/settings/asking.ts";
import { dim, type Line, styled, wrap } from "../spans.ts";
import { selectable } from "./list.ts";

export type KeyHint = [key: string, meaning: string];

/** A question that takes the place of the pane. `press` returns something once it is answered. */
export interface Dialog<T> {
  title: string;
  keys: KeyHint[];
  /** `focus` is the line that must be in view. */
  view(width: number): { lines: Line[]; focus: number };
  press(input: string, key: Key): { answer: T } | undefined;
  /** Whether it takes a run of characters whole. */
  takesText?: true;
}

const CANCEL: KeyHint = ["esc", "cancel"];
const paragraphs = (text: string, width: number): Line[] =>
  text ? wrap(text, width).map((line) => [line]) : [];

export function stepOf(input: string, key: Key): number {
  return Number(key.downArrow || input === "j") - Number(key.upArrow || input === "k");
}

export function textDialog(title: string, hint: string, initial = ""): Dialog<string> {
  let asking: Asking = begin({ kind: "text", label: title, initial, answer: () => asking.step });
  return {
    title,
    keys: [["enter", "accept"], CANCEL],
    takesText: true,
    view(width) {
      const above = wrap(hint, width).map((line) => [dim(line)]);
      const typed = wrap(`> ${asking.typed.toSpliced(asking.at, 0, "▏").join("")}`, width);
      const focus = above.length + typed.findIndex((line) => line.includes("▏"));
      return { lines: [...above, ...typed.map((line) => [line])], focus };
    },
    press(input, key) {
      if (key.return) return { answer: answerSoFar(asking).trim() };
      asking = afterKey(asking, input, key);
      return undefined;
    },
  };
}

/** Its answer is the index of the chosen line. */
export function choiceDialog(title: string, hint: string, choices: Line[], initial = 0): Dialog<number> {
  let at = Math.max(0, initial);
  return {
    title,
    keys: [["↑↓", "move"], ["enter", "choose"], CANCEL],
    view(width) {
      const above = paragraphs(hint, width);
      const lines = [...above, ...choices.map((choice, index) => selectable(choice, index === at, width))];
      return { lines, focus: above.length + at };
    },
    press(input, key) {
      at = Math.max(0, Math.min(choices.length - 1, at + stepOf(input, key)));
      return key.return ? { answer: at } : undefined;
    },
  };
}

/** All are picked at first. Its answer is the indexes of those that still are. */
export function pickDialog(title: string, hint: string, choices: Line[]): Dialog<number[]> {
  let picked = choices.map(() => true);
  let at = 0;
  return {
    title,
    keys: [["↑↓", "move"], ["space", "pick or drop"], ["a", "all or none"], ["enter", "go ahead"], CANCEL],
    view(width) {
      const above = paragraphs(hint, width);
      const rows = choices.map((choice, index) =>
        selectable([picked[index] ? styled("green", "[x] ") : "[ ] ", ...choice], index === at, width),
      );
      return { lines: [...above, ...rows], focus: above.length + at };
    },
    press(input, key) {
      at = Math.max(0, Math.min(choices.length - 1, at + stepOf(input, key)));
      if (input === " ") picked[at] = !picked[at];
      if (input === "a") picked = picked.map((_, __, all) => !all.every(Boolean));
      const answer = picked.flatMap((isPicked, index) => (isPicked ? index : []));
      return key.return && answer.length > 0 ? { answer } : undefined;
    },
  };
}

/** Only `yes` agrees, so that an Enter too many does nothing. */
export function confirmDialog(title: string, text: string, yes: KeyHint = ["y", "yes"]): Dialog<boolean> {
  let focus = 0;
  let length = 0;
  return {
    title,
    keys: [yes, yes[0] === "y" ? ["n", "no"] : ["enter", "close"]],
    view(width) {
      const lines = paragraphs(text, width);
      length = lines.length;
      return { lines, focus };
    },
    press(input, key) {
      focus = Math.max(0, Math.min(length - 1, focus + 5 * stepOf(input, key)));
      if (input === yes[0]) return { answer: true };
      return input === "n" || input === "q" || key.return ? { answer: false } : undefined;
    },
  };
}
