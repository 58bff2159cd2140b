import { Box, type DOMElement, measureElement } from "ink";
import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { dim, type Line, styled } from "../../spans.ts";
import type { KeyHint } from "../../terminal/keystrokes.ts";
import { useTerminal } from "./terminal.tsx";
import { Styled } from "./text.tsx";

const TOP_BORDER = {
  borderStyle: "single",
  borderBottom: false,
  borderLeft: false,
  borderRight: false,
} as const;

/** The whole terminal, as a column. */
export function Screen({ children }: { children: ReactNode }) {
  const { width, height } = useTerminal();
  return (
    <Box flexDirection="column" width={width} height={height} overflowY="hidden">
      {children}
    </Box>
  );
}

/** Takes the rows that its neighbours leave, and tells its content how many, so that a list draws only those. */
export function Fill({ children }: { children: (height: number) => ReactNode }) {
  const box = useRef<DOMElement>(null);
  const [height, setHeight] = useState(0);
  useLayoutEffect(() => {
    if (box.current) setHeight(measureElement(box.current).height);
  });
  return (
    <Box ref={box} flexDirection="column" flexGrow={1} flexBasis={0} overflowY="hidden">
      {height > 0 && children(height)}
    </Box>
  );
}

/** The top row of a screen. */
export function TitleBar({ title, note }: { title: Line; note: Line }) {
  return (
    <Box justifyContent="space-between" columnGap={1} flexShrink={0}>
      <Styled>{title}</Styled>
      <Styled>{note}</Styled>
    </Box>
  );
}

/** A line across the screen, which may carry a title at its start and a note at its end. */
export function Rule({ title, note }: { title?: Line; note?: string }) {
  const { color } = useTerminal();
  return (
    <Box flexShrink={0} height={1}>
      {title && <Styled>{[dim("─ "), ...title, " "]}</Styled>}
      <Box {...TOP_BORDER} borderDimColor={color} flexGrow={1} minWidth={1} />
      {note && (
        <Box flexShrink={0}>
          <Styled style="dim">{` ${note} ─`}</Styled>
        </Box>
      )}
    </Box>
  );
}

export function KeyHints({ keys }: { keys: KeyHint[] }) {
  return (
    <Box flexWrap="wrap" columnGap={2} flexShrink={0}>
      {keys.map(([key, meaning]) => (
        <Styled key={`${key} ${meaning}`}>{[styled("bold", key), dim(` ${meaning}`)]}</Styled>
      ))}
    </Box>
  );
}

/** Tabs or choices side by side. Brackets mark the chosen one, so that it shows without colour. */
export function tabsOf(names: readonly string[], chosen: number): Line {
  return names
    .flatMap((name, at) => [" ", at === chosen ? styled("bold", `[${name}]`) : dim(` ${name} `)])
    .slice(1);
}
