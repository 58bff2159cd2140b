import type { Place } from "../../launcher/place.ts";
import { dim, fit, type Line, plainText, styled } from "../../spans.ts";
import { useTerminal } from "../components/terminal.tsx";
import { Lines } from "../components/text.tsx";

interface ListProps {
  heading: Line;
  rows: Line[];
  place: Place;
  height: number;
}

export function selectable(line: Line, isSelected: boolean, width: number): Line {
  return isSelected ? [styled("inverse", plainText(fit(["> ", ...line], width)))] : ["  ", ...line];
}

/** The rows around the selected one. When they do not all fit, the last line says which are shown. */
export function List({ heading, rows, place: { at, list }, height }: ListProps) {
  const { width } = useTerminal();
  const isLong = rows.length >= height;
  const room = height - (isLong ? 2 : 1);
  list.reveal(at, room);
  const shown = list.cut(rows, room).map((row, index) => selectable(row, list.top + index === at, width));
  return (
    <>
      <Lines lines={[heading]} indent={2} />
      <Lines lines={shown} />
      {isLong && <Lines lines={[[dim(list.position(rows.length))]]} indent={2} />}
    </>
  );
}
