import { type Key, render, useApp, useInput, useStdout } from "ink";
import { useEffect, useReducer, useRef, useState } from "react";
import { isOmhError, messageOf } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { type Editable, editFile } from "../../profile/authoring.ts";
import { LAYERS, type LayerName } from "../../profile/layers.ts";
import { shortPath } from "../settings.ts";
import { keystrokes, type OnKey } from "../terminal/keystrokes.ts";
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

/** The alternate screen, and bracketed paste. */
const [TAKE_SCREEN, GIVE_SCREEN] = ["\x1b[?1049h\x1b[H\x1b[?2004h", "\x1b[?2004l\x1b[?1049l"];
const INK = { patchConsole: false, exitOnCtrlC: false };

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
  const height = () => (stdout.rows || 24) - 1;

  const isOver = useRef(false);

  function leave(): void {
    isOver.current = true;
    exit();
  }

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
    if (state.toEdit) leave();
    else redraw();
  }

  function change(changes: Partial<State>): Promise<void> {
    Object.assign(state, changes);
    return run(undefined);
  }

  async function answer(asking: Asking, input: string, key: Key): Promise<void> {
    state.asking = key.return || key.escape ? undefined : afterKey(asking, input, key);
    if (key.return) await run(() => asking.step.answer(answerSoFar(asking)));
    else redraw();
  }

  async function press(input: string, key: Key): Promise<void> {
    if (key.ctrl && input === "c") return leave();
    if (state.asking) return answer(state.asking, input, key);
    if (key.ctrl) return;
    const actions = state.rows[state.at]?.actions;
    const page = listHeight(height());
    const moves: [boolean, number][] = [
      [key.upArrow || input === "k", -1],
      [key.downArrow || input === "j", 1],
      [key.pageUp, -page],
      [key.pageDown, page],
      [key.home || input === "g", -state.rows.length],
      [key.end || input === "G", state.rows.length],
    ];
    const move = moves.find(([pressed]) => pressed)?.[1];
    if (move) {
      state.at = Math.max(0, Math.min(state.rows.length - 1, state.at + move));
      redraw();
    } else if (key.return) await run(actions?.change);
    else if (input === "d") await run(actions?.remove);
    else if (input === " ") await run(actions?.toggle);
    else if (key.tab)
      await change({ tab: state.tab === "Settings" ? "Catalogue" : "Settings", at: 0, rows: [] });
    else if (input === "w" && options.repo)
      await change({ layer: LAYERS[(LAYERS.indexOf(state.layer) + 1) % LAYERS.length] });
    else if (input === "q" || key.escape) leave();
  }

  async function paste(text: string, key: Key): Promise<void> {
    if (state.asking?.step.kind === "text") await answer(state.asking, text, key);
  }

  const [onKey] = useState(() => {
    let last = Promise.resolve();
    /** What a key means depends on the question that the one before it may still be opening. */
    const inTurn =
      (handle: typeof press): OnKey =>
      (input, key) => {
        last = last.then(() => (isOver.current ? undefined : handle(input, key)));
      };
    return keystrokes({ press: inTurn(press), paste: inTurn(paste) });
  });
  useInput(onKey);

  const question = state.asking && <Question {...state.asking} />;
  const title = state.tab === "Settings" ? `writing to: ${LAYER_TITLES[state.layer]}` : "";
  const keys = keysFor(state, options.repo !== undefined);
  return <View {...state} {...{ title, question, keys }} height={height()} color={options.color} />;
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
    process.stdout.write(TAKE_SCREEN);
    try {
      await render(<SettingsScreen {...{ state, options }} />, INK).waitUntilExit();
    } finally {
      process.stdout.write(GIVE_SCREEN);
      process.stdin.setRawMode(false);
    }
  } while (state.toEdit);
}
