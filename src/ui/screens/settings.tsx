import { type Key, render, useApp, useInput, useStdout } from "ink";
import { useEffect, useReducer } from "react";
import { isOmhError, messageOf } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { type Editable, editFile } from "../../profile/authoring.ts";
import { LAYERS, type LayerName } from "../../profile/layers.ts";
import { shortPath } from "../settings.ts";
import { type Asking, afterKey, answerSoFar, begin } from "./settings/asking.ts";
import { type Action, LAYER_TITLES, type Row, rowsOf, type Tab } from "./settings/model.ts";
import { Question } from "./settings/question.tsx";
import { listHeight, type Status, View } from "./settings/view.tsx";

export interface SettingsOptions {
  repo: Repo | undefined;
  dryRun: boolean;
  color: boolean;
}

/** Kept outside React: it outlives the screen while an editor has the terminal, and keys arrive between renders. */
interface State {
  tab: Tab;
  layer: LayerName;
  at: number;
  rows: Row[];
  status: Status;
  asking?: Asking;
  toEdit?: Editable;
}

const [ALTERNATE_SCREEN, MAIN_SCREEN] = ["\x1b[?1049h\x1b[H", "\x1b[?1049l"];

function failure(error: unknown): Status {
  const remedy = isOmhError(error) && error.remedy ? `\n${error.remedy}` : "";
  return { text: messageOf(error) + remedy, isError: true };
}

function reload(state: State, { repo, dryRun }: SettingsOptions): void {
  state.rows = rowsOf(state.tab, { repo, layer: state.layer, dryRun });
  state.at = Math.min(state.at, state.rows.length - 1);
}

function keysFor({ tab, rows, at, asking }: State, inCheckout: boolean): string {
  if (asking) return `${asking.step.kind === "choice" ? "←→ choose  " : ""}enter confirm  esc cancel`;
  const { change, remove, toggle } = rows[at]?.actions ?? {};
  const isSettings = tab === "Settings";
  const keys = [
    "↑↓ move",
    change && (isSettings ? "enter change" : "enter edit"),
    toggle && "space use/unuse",
    remove && (isSettings ? "d unset" : "d remove"),
    isSettings && inCheckout && "w write where",
    "tab switch",
    "q quit",
  ];
  return keys.filter(Boolean).join("  ");
}

function SettingsScreen({ state, options }: { state: State; options: SettingsOptions }) {
  const { exit } = useApp();
  const { stdout } = useStdout();
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    stdout.on("resize", redraw);
    return () => void stdout.off("resize", redraw);
  }, [stdout]);
  const height = (stdout.rows || 24) - 1;

  async function run(action: Action | undefined): Promise<void> {
    try {
      const step = await action?.();
      state.asking = step?.kind === "text" || step?.kind === "choice" ? begin(step) : undefined;
      const message = step?.kind === "done" ? step.message : "";
      state.status = { text: message && `${options.dryRun ? "Would run" : "Ran"}: ${message}` };
      if (step?.kind === "editor") state.toEdit = step.file;
      reload(state, options);
    } catch (error) {
      state.asking = undefined;
      state.status = failure(error);
    }
    if (state.toEdit) exit();
    else redraw();
  }

  function change(changes: Partial<State>): void {
    Object.assign(state, changes);
    void run(undefined);
  }

  function answer(asking: Asking, input: string, key: Key): void {
    state.asking = key.return || key.escape ? undefined : afterKey(asking, input, key);
    if (key.return) void run(() => asking.step.answer(answerSoFar(asking)));
    else redraw();
  }

  useInput((input, key) => {
    if (state.asking) return answer(state.asking, input, key);
    const actions = state.rows[state.at]?.actions;
    const page = listHeight(height);
    const moves: [boolean, number][] = [
      // A held key can arrive as one run of letters.
      [/^k+$/.test(input), -input.length],
      [/^j+$/.test(input), input.length],
      [key.upArrow, -1],
      [key.downArrow, 1],
      [key.pageUp, -page],
      [key.pageDown, page],
      [key.home || input === "g", -state.rows.length],
      [key.end || input === "G", state.rows.length],
    ];
    const move = moves.find(([pressed]) => pressed)?.[1];
    if (move) {
      state.at = Math.max(0, Math.min(state.rows.length - 1, state.at + move));
      redraw();
    } else if (key.return) void run(actions?.change);
    else if (input === "d") void run(actions?.remove);
    else if (input === " ") void run(actions?.toggle);
    else if (key.tab) change({ tab: state.tab === "Settings" ? "Catalogue" : "Settings", at: 0, rows: [] });
    else if (input === "w" && options.repo)
      change({ layer: LAYERS[(LAYERS.indexOf(state.layer) + 1) % LAYERS.length] });
    else if (input === "q" || key.escape) exit();
  });

  const question = state.asking && <Question {...state.asking} />;
  const title = state.tab === "Settings" ? `writing to: ${LAYER_TITLES[state.layer]}` : "";
  const keys = keysFor(state, options.repo !== undefined);
  return <View {...state} {...{ title, height, question, keys }} color={options.color} />;
}

function visitEditor(state: State, file: Editable, options: SettingsOptions): void {
  try {
    if (!options.dryRun) editFile(file);
    state.status = { text: `${options.dryRun ? "Would open" : "Checked"} ${shortPath(file.path)}` };
    reload(state, options);
  } catch (error) {
    state.status = failure(error);
  }
}

export async function showSettings(options: SettingsOptions): Promise<void> {
  const state: State = { tab: "Settings", layer: "yours", at: 0, rows: [], status: { text: "" } };
  reload(state, options);
  do {
    if (state.toEdit) visitEditor(state, state.toEdit, options);
    state.toEdit = undefined;
    // Ink draws before it takes the keyboard, and a key pressed in between would be echoed and changed.
    process.stdin.setRawMode(true);
    process.stdout.write(ALTERNATE_SCREEN);
    try {
      await render(<SettingsScreen {...{ state, options }} />, { patchConsole: false }).waitUntilExit();
    } finally {
      process.stdout.write(MAIN_SCREEN);
      process.stdin.setRawMode(false);
    }
  } while (state.toEdit);
}
