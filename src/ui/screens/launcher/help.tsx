import { ACTIONS } from "../../launcher/actions.ts";
import { aligned, dim, type Line, styled } from "../../spans.ts";
import type { KeyHint } from "../../terminal/keystrokes.ts";
import type { Viewport } from "../../viewport.ts";
import { Panel } from "./panel.tsx";

const MOVES: KeyHint[] = [
  ["↑↓ j k", "choose a session"],
  ["w", "next one that waits for you"],
  ["←→ tab 1-4", "choose a pane"],
  ["J K", "scroll the pane by a line"],
  ["space b", "by a page (PgDn, PgUp)"],
  ["g G", "to its top, its end"],
  ["z", "give it the whole screen"],
  ["A", "all checkouts, or this one"],
  ["o", "jobs, or sessions"],
  ["r", "look at the files again"],
  ["q", "quit; agents go on"],
];

const LEGEND: KeyHint[] = [
  ["idle", "the sandbox is up, with no agent in it"],
  ["up?", "the engine cannot be asked"],
  ["KEEP", "commits not yet kept"],
  ["BEHIND", "commits of trunk that it lacks"],
  ["!net", "a host was blocked"],
  ["=s02", "s02 changes some of the same files"],
];

const cells = ([key, meaning]: KeyHint = ["", ""]): Line[] => [[styled("bold", key)], [meaning]];

export function Help({ detachKey, view, height }: { detachKey: string; view: Viewport; height: number }) {
  const acts: KeyHint[] = [
    ["n", "new session"],
    ...ACTIONS.map(({ key, help }): KeyHint => [key, help]),
    [`Ctrl-${detachKey}`, "come back from agent or shell"],
    ["i", "what the last action said"],
  ];
  const lines = [
    ...aligned(acts.map((hint, row) => [...cells(hint), ...cells(MOVES[row])])),
    [],
    ...aligned(LEGEND.map(([mark, meaning]) => [[mark], [dim(meaning)]])),
  ];
  return <Panel title="Keys" lines={lines} view={view} height={height} />;
}
