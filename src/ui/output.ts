import { styleText } from "node:util";
import { context } from "../core/context.ts";
import { printable } from "../core/text.ts";
import { mask, maskedJson } from "../secrets/masking/mask.ts";

export type ColorChoice = "auto" | "always" | "never";
export type Style = Parameters<typeof styleText>[0];

export interface Output {
  readonly isTerminal: boolean;
  /** Of the terminal, if it is one. */
  readonly width: number | undefined;
  readonly color: boolean;
  readonly json: boolean;
  /** Text made safe for a terminal, then styled if colour is on. */
  paint(style: Style, text: string): string;
  /** Writes a line with carried credentials masked. Anything untrusted in it must have been through `paint` or `printable`. */
  line(text?: string): void;
  /** Prints `data` under `--json`, and otherwise the lines that `human` returns. */
  answer(data: object, human: () => string | string[]): void;
}

function wantsColor(stream: NodeJS.WriteStream, choice: ColorChoice): boolean {
  if (choice !== "auto") return choice === "always";
  return Boolean(stream.isTTY) && !context().env.NO_COLOR && context().env.TERM !== "dumb";
}

/** JSON.stringify leaves these raw, and some terminals act on them. */
function escapeHighControls(json: string): string {
  return json.replace(/[\u007f-\u009f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

let isAnswered = false;

/** Whether this process has printed its JSON. */
export const hasAnswered = (): boolean => isAnswered;

export function outputTo(stream: NodeJS.WriteStream, flags: { color: ColorChoice; json: boolean }): Output {
  const color = wantsColor(stream, flags.color);
  const write = (text: string) => void stream.write(`${text}\n`);
  const line = (text = "") => write(mask(text));
  return {
    isTerminal: Boolean(stream.isTTY),
    width: stream.columns || undefined,
    color,
    json: flags.json,
    paint: (style, text) =>
      color ? styleText(style, printable(text), { validateStream: false }) : printable(text),
    line,
    answer(data, human) {
      isAnswered ||= flags.json;
      if (flags.json) return write(escapeHighControls(maskedJson(data, { indent: 2 })));
      const lines = [human()].flat();
      if (lines.length > 0) line(lines.join("\n"));
    },
  };
}
