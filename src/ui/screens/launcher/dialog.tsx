import type { Dialog, DialogBody } from "../../launcher/dialog.ts";
import { type Line, paragraphs, plainText, styled } from "../../spans.ts";
import { CURSOR, withCursor } from "../../terminal/typing.ts";
import { Viewport } from "../../viewport.ts";
import { selectable } from "./list.tsx";
import { Panel, roomIn } from "./panel.tsx";

interface DialogLines {
  lines: Line[];
  /** The line that must be in view. */
  focus?: number;
}

const checkbox = (isPicked: boolean | undefined): Line => [isPicked ? styled("green", "[x] ") : "[ ] "];

export function dialogLines(body: DialogBody, width: number): DialogLines {
  const above = paragraphs(body.text, width, body.kind === "text" ? "dim" : undefined);
  if (body.kind === "message") return { lines: above };
  if (body.kind === "text") {
    const typed = paragraphs(withCursor(body.typing), width);
    const focus = typed.findIndex((line) => plainText(line).includes(CURSOR));
    return { lines: [...above, ...typed], focus: above.length + focus };
  }
  const { choices, picked, at } = body;
  const rows = choices.map((choice, index) =>
    selectable([...(picked ? checkbox(picked[index]) : []), ...choice], index === at, width),
  );
  return { lines: [...above, ...rows], focus: above.length + at };
}

export function DialogPanel(props: DialogLines & { dialog: Dialog<unknown>; height: number }) {
  const { dialog, lines, focus, height } = props;
  const view = dialog.body.kind === "message" ? dialog.body.view : new Viewport();
  if (focus !== undefined) view.reveal(focus, roomIn(height));
  return <Panel title={dialog.title} lines={lines} view={view} height={height} />;
}
