import { Box } from "ink";
import { type Line, paragraphs, styled } from "../../spans.ts";
import type { KeyHint } from "../../terminal/keystrokes.ts";
import { withCursor } from "../../terminal/typing.ts";
import type { Viewport } from "../../viewport.ts";
import { Fill, KeyHints, Rule, Screen, TitleBar, tabsOf } from "../components/layout.tsx";
import { useTerminal } from "../components/terminal.tsx";
import { Lines, Styled } from "../components/text.tsx";
import type { Asking } from "./asking.ts";
import { type Row, TABS, type Tab } from "./model.ts";

export interface Status {
  text: string;
  isError?: boolean;
}

interface ViewProps {
  tab: Tab;
  title: string;
  rows: Row[];
  at: number;
  list: Viewport;
  status: Status;
  asking?: Asking;
  keys: KeyHint[];
}

const DETAIL_LINES = 3;
const STATUS_LINES = 3;

function SettingRow({ row, isCurrent }: { row: Row; isCurrent: boolean }) {
  const nameWidth = Math.min(48, Math.floor(useTerminal().width * 0.4));
  const [name, note, value] = row.cells;
  const quiet = row.isSet ? undefined : "dim";
  return (
    <Box height={1} flexShrink={0}>
      <Box width={nameWidth} flexShrink={0} paddingRight={1}>
        <Styled style={isCurrent ? "bold" : undefined}>{`${isCurrent ? "›" : " "} ${name}`}</Styled>
      </Box>
      <Box width={11} flexShrink={0}>
        <Styled style={quiet ?? "cyan"}>{note}</Styled>
      </Box>
      <Styled style={isCurrent ? "bold" : quiet}>{value}</Styled>
    </Box>
  );
}

/** The current row stays in the middle. */
function SettingRows({
  rows,
  at,
  list,
  height,
}: Pick<ViewProps, "rows" | "at" | "list"> & { height: number }) {
  list.top = at - Math.floor(height / 2);
  return list
    .cut(rows, height)
    .map((row) => <SettingRow key={row.cells[0]} row={row} isCurrent={row === rows[at]} />);
}

function Question({ asking }: { asking: Asking }) {
  const { step, at } = asking;
  const answer: Line = step.kind === "text" ? [withCursor(asking)] : tabsOf(step.choices, at);
  return <Styled wrap="wrap">{[`${step.label} `, ...answer]}</Styled>;
}

export function View({ tab, title, rows, at, list, status, asking, keys }: ViewProps) {
  const { width } = useTerminal();
  const position = styled("bold", `  ${at + 1}/${rows.length}`);
  return (
    <Screen>
      <Box flexDirection="column" flexShrink={0} marginBottom={1}>
        <TitleBar title={[...tabsOf(TABS, TABS.indexOf(tab)), position]} note={[title]} />
      </Box>
      <Fill>{(height) => <SettingRows rows={rows} at={at} list={list} height={height} />}</Fill>
      <Rule />
      <Box flexDirection="column" height={DETAIL_LINES} flexShrink={0} overflowY="hidden">
        <Lines lines={paragraphs(rows[at]?.detail.join("\n") ?? "", width)} />
      </Box>
      <Box height={STATUS_LINES} flexShrink={0} alignItems="flex-start" overflowY="hidden">
        {asking ? (
          <Question asking={asking} />
        ) : (
          <Lines lines={paragraphs(status.text, width, status.isError ? "red" : "green")} />
        )}
      </Box>
      <KeyHints keys={keys} />
    </Screen>
  );
}
