import { Box, Text, useStdout } from "ink";
import type { ReactNode } from "react";
import { printable, printableLine } from "../../../core/text.ts";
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
  height: number;
  status: Status;
  question: ReactNode;
  keys: string;
  color: boolean;
}

const DETAIL_LINES = 3;
const STATUS_LINES = 3;
/** The heading and the line under it, the rule above the detail, and the keys. */
const FRAME_LINES = 4;

export const listHeight = (height: number) => Math.max(1, height - FRAME_LINES - DETAIL_LINES - STATUS_LINES);

function Line({ row, isCurrent, color }: { row: Row; isCurrent: boolean; color: boolean }) {
  const nameWidth = Math.min(48, Math.floor((useStdout().stdout.columns || 80) * 0.4));
  const [name, note, value] = row.cells.map(printableLine);
  const bold = color && isCurrent;
  return (
    <Box height={1} flexShrink={0}>
      <Box width={nameWidth} flexShrink={0} paddingRight={1}>
        <Text bold={bold} wrap="truncate">{`${isCurrent ? "›" : " "} ${name}`}</Text>
      </Box>
      <Box width={11} flexShrink={0}>
        <Text color={color && row.isSet ? "cyan" : undefined} dimColor={color && !row.isSet}>
          {note}
        </Text>
      </Box>
      <Text bold={bold} dimColor={color && !row.isSet && !isCurrent} wrap="truncate">
        {value}
      </Text>
    </Box>
  );
}

export function View({ tab, title, rows, at, height, status, question, keys, color }: ViewProps) {
  const room = listHeight(height);
  const first = Math.max(0, Math.min(at - Math.floor(room / 2), rows.length - room));
  const tabs = TABS.map((name) => (name === tab ? `[${name}]` : ` ${name} `)).join(" ");
  return (
    <Box flexDirection="column" height={height}>
      <Box justifyContent="space-between" marginBottom={1} height={1}>
        <Text bold={color} wrap="truncate">{`${tabs}  ${at + 1}/${rows.length}`}</Text>
        <Text wrap="truncate">{title}</Text>
      </Box>
      <Box flexDirection="column" height={room}>
        {rows.slice(first, first + room).map((row, index) => (
          <Line key={row.cells[0]} row={row} isCurrent={first + index === at} color={color} />
        ))}
      </Box>
      <Box
        height={DETAIL_LINES + 1}
        overflow="hidden"
        borderStyle="single"
        borderDimColor={color}
        borderBottom={false}
        borderLeft={false}
        borderRight={false}
      >
        <Text>{printable(rows[at]?.detail.join("\n") ?? "")}</Text>
      </Box>
      <Box height={STATUS_LINES} overflow="hidden">
        {question || (
          <Text color={color ? (status.isError ? "red" : "green") : undefined}>{printable(status.text)}</Text>
        )}
      </Box>
      <Text dimColor={color} wrap="truncate-start">
        {keys}
      </Text>
    </Box>
  );
}
