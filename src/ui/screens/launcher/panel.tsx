import type { Place } from "../../launcher/place.ts";
import { type Line, styled } from "../../spans.ts";
import type { Viewport } from "../../viewport.ts";
import { Rule, tabsOf } from "../components/layout.tsx";
import { Lines } from "../components/text.tsx";

interface PanelProps {
  title: string;
  tabs?: Line;
  lines: Line[];
  height: number;
}

export const roomIn = (panelHeight: number): number => Math.max(1, panelHeight - 1);

/** Lines that scroll under a titled rule. */
export function Panel({ title, tabs = [], lines, view, height }: PanelProps & { view: Viewport }) {
  const shown = view.cut(lines, roomIn(height));
  return (
    <>
      <Rule title={[styled("bold", title), ...tabs]} note={view.position(lines.length)} />
      <Lines lines={shown} indent={1} />
    </>
  );
}

/** The selected row's panel. With `follows`, it shows its end until it is scrolled back. */
export function Pane({ place, follows, ...panel }: PanelProps & { place: Place; follows?: boolean }) {
  if (follows) place.follow(panel.lines.length, roomIn(panel.height));
  const names = place.tabs.map((name, at) => `${at + 1} ${name}`);
  return <Panel {...panel} tabs={[" ", ...tabsOf(names, place.tab)]} view={place.pane} />;
}
