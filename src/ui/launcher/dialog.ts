import type { Key } from "ink";
import type { Line } from "../spans.ts";
import type { KeyHint } from "../terminal/keystrokes.ts";
import { startTyping, type Typing, typeKey } from "../terminal/typing.ts";
import { Viewport } from "../viewport.ts";

type TextBody = { kind: "text"; text: string; typing: Typing };
type ChoiceBody = { kind: "choice"; text: string; choices: Line[]; at: number; picked?: boolean[] };
type MessageBody = { kind: "message"; text: string; view: Viewport };
export type DialogBody = TextBody | ChoiceBody | MessageBody;

/** A question that takes the place of the pane. `press` changes its body, and returns something once it is answered. */
export interface Dialog<T> {
  title: string;
  keys: KeyHint[];
  body: DialogBody;
  onShown?(): void;
  press(input: string, key: Key): { answer: T } | undefined;
}

const CANCEL: KeyHint = ["esc", "cancel"];
const SCROLL_ROWS = 5;

export function stepOf(input: string, key: Key): number {
  return Number(key.downArrow || input === "j") - Number(key.upArrow || input === "k");
}

function move(body: ChoiceBody, input: string, key: Key): void {
  body.at = Math.max(0, Math.min(body.choices.length - 1, body.at + stepOf(input, key)));
}

export function textDialog(title: string, text: string): Dialog<string> {
  const body: TextBody = { kind: "text", text, typing: startTyping("") };
  return {
    title,
    body,
    keys: [["enter", "accept"], CANCEL],
    press(input, key) {
      if (key.return) return { answer: body.typing.typed.join("").trim() };
      body.typing = typeKey(body.typing, input, key);
      return undefined;
    },
  };
}

/** Its answer is the index of the chosen line. */
export function choiceDialog(title: string, text: string, choices: Line[], initial = 0): Dialog<number> {
  const body: ChoiceBody = { kind: "choice", text, choices, at: Math.max(0, initial) };
  return {
    title,
    body,
    keys: [["↑↓", "move"], ["enter", "choose"], CANCEL],
    press(input, key) {
      move(body, input, key);
      return key.return ? { answer: body.at } : undefined;
    },
  };
}

/** All are picked at first. Its answer is the indexes of those that still are. */
export function pickDialog(title: string, text: string, choices: Line[]): Dialog<number[]> {
  const picked = choices.map(() => true);
  const body: ChoiceBody = { kind: "choice", text, choices, at: 0, picked };
  return {
    title,
    body,
    keys: [["↑↓", "move"], ["space", "pick or drop"], ["a", "all or none"], ["enter", "go ahead"], CANCEL],
    press(input, key) {
      move(body, input, key);
      if (input === " ") picked[body.at] = !picked[body.at];
      if (input === "a") picked.fill(!picked.every(Boolean));
      const answer = picked.flatMap((isPicked, index) => (isPicked ? index : []));
      return key.return && answer.length > 0 ? { answer } : undefined;
    },
  };
}

/** Only `yes` agrees, so that an Enter too many does nothing. */
export function confirmDialog(title: string, text: string, yes: KeyHint = ["y", "yes"]): Dialog<boolean> {
  const view = new Viewport();
  return {
    title,
    body: { kind: "message", text, view },
    keys: [yes, yes[0] === "y" ? ["n", "no"] : ["enter", "close"]],
    press(input, key) {
      view.top += SCROLL_ROWS * stepOf(input, key);
      if (input === yes[0]) return { answer: true };
      return input === "n" || input === "q" || key.return ? { answer: false } : undefined;
    },
  };
}
