import { basename } from "node:path";
import type { ReactNode } from "react";
import type { Launcher } from "../../launcher/launcher.ts";
import { type Line, styled, wrap } from "../../spans.ts";
import type { KeyHint } from "../../terminal/keystrokes.ts";
import { Fill, KeyHints, Screen, TitleBar } from "../components/layout.tsx";
import { useTerminal } from "../components/terminal.tsx";
import { Lines } from "../components/text.tsx";
import { DialogPanel, dialogLines } from "./dialog.tsx";
import { Help } from "./help.tsx";
import { List } from "./list.tsx";

const LIST_SHARE = 0.55;
const FEWEST_ROWS = 3;
const WARNING_ROWS = 2;

interface PageProps {
  launcher: Launcher;
  tally: Line;
  keys: KeyHint[];
  heading: Line;
  rows: Line[];
  /** Shown in place of a list that has no rows. */
  empty: Line[];
  pane: (height: number) => ReactNode;
}

function Header({ launcher: { host, board }, tally }: PageProps) {
  const { width } = useTerminal();
  const where = board.repo ? basename(board.repo.root) : "all checkouts";
  const title = [styled("bold", "omh"), ` ${where}`, styled("magenta", host.dryRun ? " (dry run)" : "")];
  const warnings = [
    board.engineTrouble && `The engine is not answering, and omh keeps trying: ${board.engineTrouble}`,
    board.watchFault && `Some changes will not show until you press r: ${board.watchFault}`,
  ].flatMap((text) => (text ? wrap(text.replace(/\s+/g, " "), width).slice(0, WARNING_ROWS) : []));
  return (
    <>
      <TitleBar title={title} note={tally} />
      <Lines lines={warnings.map((text) => [styled("red", text)])} />
    </>
  );
}

/** The list gives way to a long question, down to a few rows. */
function Body({ launcher, heading, rows, empty, pane, height }: PageProps & { height: number }) {
  const { width } = useTerminal();
  const { dialog, help, place, isZoomed, host } = launcher;
  if (help) return <Help detachKey={host.detachKey} view={help} height={height} />;
  if (rows.length === 0 && !dialog) return <Lines lines={empty} />;
  const question = dialog && dialogLines(dialog.body, width - 1);
  const share = Math.min(Math.floor(height * LIST_SHARE), height - 2 - (question?.lines.length ?? 0));
  const listHeight =
    rows.length === 0 || isZoomed ? 0 : 1 + Math.min(rows.length, Math.max(FEWEST_ROWS, share));
  return (
    <>
      {listHeight > 0 && <List heading={heading} rows={rows} place={place} height={listHeight} />}
      {question ? (
        <DialogPanel dialog={dialog} {...question} height={height - listHeight} />
      ) : (
        pane(height - listHeight)
      )}
    </>
  );
}

/** A list with a pane under it: the sessions, or the jobs. */
export function Page(props: PageProps) {
  const { help, dialog, statusLine } = props.launcher;
  const keys: KeyHint[] = help ? [["esc", "back"]] : (dialog ?? props).keys;
  return (
    <Screen>
      <Header {...props} />
      {/* Other keys may take other rows, and a pane drawn at the old height would lose its place. */}
      <Fill key={`${keys}`}>{(height) => <Body {...props} height={height} />}</Fill>
      <Lines lines={[statusLine]} />
      <KeyHints keys={keys} />
    </Screen>
  );
}
