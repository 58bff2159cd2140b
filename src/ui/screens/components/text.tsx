import { Box, Text, type TextProps } from "ink";
import type { Style } from "../../output.ts";
import { cut, draw, type Line, styled } from "../../spans.ts";
import { useTerminal } from "./terminal.tsx";

interface StyledProps {
  style?: Style | undefined;
  wrap?: TextProps["wrap"];
  children: string | Line;
}

/** One line of any text, trusted or not. Screens use this in place of Ink's `Text`, which lets escapes through. */
export function Styled({ style, wrap = "truncate", children }: StyledProps) {
  const { color } = useTerminal();
  const line = typeof children === "string" ? [styled(style, children)] : children;
  // Ink gives empty text no row.
  return <Text wrap={wrap}>{draw(line, color) || " "}</Text>;
}

/** A row for each line. Long ones are cut here, since Ink would measure and remember all of each. */
export function Lines({ lines, indent = 0 }: { lines: Line[]; indent?: number }) {
  const { width } = useTerminal();
  return (
    <Box flexDirection="column" flexShrink={0} paddingLeft={indent}>
      {[...lines.entries()].map(([row, line]) => (
        <Styled key={row}>{cut(line, width - indent)}</Styled>
      ))}
    </Box>
  );
}
