import type { Key } from "ink";
import { isOmhError, messageOf } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { type Editable, editFile } from "../../profile/authoring.ts";
import { LAYERS, type LayerName } from "../../profile/layers.ts";
import { shortPath } from "../settings.ts";
import { type KeyHandlers, type KeyHint, type OnKey, stopReading } from "../terminal/keystrokes.ts";
import { Viewport } from "../viewport.ts";
import { type OpenScreen, openScreen } from "./components/open-screen.tsx";
import { useKeystrokes } from "./components/terminal.tsx";
import { type Asking, afterKey, answerSoFar, begin } from "./settings/asking.ts";
import { type Action, LAYER_TITLES, type Row, rowsOf, type Tab } from "./settings/model.ts";
import { type Status, View } from "./settings/view.tsx";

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
  list: Viewport;
  status: Status;
  asking?: Asking;
  toEdit?: Editable;
}

function failure(error: unknown): Status {
  const remedy = isOmhError(error) && error.remedy ? `\n${error.remedy}` : "";
  return { text: messageOf(error) + remedy, isError: true };
}

function reload(state: State, { repo, dryRun }: SettingsOptions): void {
  state.rows = rowsOf(state.tab, { repo, layer: state.layer, dryRun });
  state.at = Math.min(state.at, state.rows.length - 1);
}

function keysFor({ tab, rows, at, asking }: State, inCheckout: boolean): KeyHint[] {
  const { change, remove, toggle } = rows[at]?.actions ?? {};
  const isSettings = tab === "Settings";
  const keys: (KeyHint | false | undefined)[] = asking
    ? [asking.step.kind === "choice" && ["←→", "choose"], ["enter", "confirm"], ["esc", "cancel"]]
    : [
        ["↑↓", "move"],
        change && ["enter", isSettings ? "change" : "edit"],
        toggle && ["space", "use/unuse"],
        remove && ["d", isSettings ? "unset" : "remove"],
        isSettings && inCheckout && ["w", "write where"],
        ["tab", "switch"],
        ["q", "quit"],
      ];
  return keys.filter((hint) => Array.isArray(hint));
}

function keyHandlers(state: State, options: SettingsOptions, { redraw, close }: OpenScreen): KeyHandlers {
  let isOver = false;

  function leave(): void {
    isOver = true;
    close();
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
    const page = state.list.height;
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

  let last = Promise.resolve();
  /** What a key means depends on the question that the one before it may still be opening. */
  const inTurn =
    (handle: typeof press): OnKey =>
    (input, key) => {
      last = last.then(() => (isOver ? undefined : handle(input, key)));
    };
  return { press: inTurn(press), paste: inTurn(paste) };
}

function SettingsScreen({
  state,
  options,
  controls,
}: {
  state: State;
  options: SettingsOptions;
  controls: OpenScreen;
}) {
  useKeystrokes(() => keyHandlers(state, options, controls));
  const title = state.tab === "Settings" ? `writing to: ${LAYER_TITLES[state.layer]}` : "";
  return <View {...state} title={title} keys={keysFor(state, options.repo !== undefined)} />;
}

function showUntilLeft(state: State, options: SettingsOptions): Promise<void> {
  return new Promise((resolve) => {
    const controls = {
      redraw: () => screen.redraw(),
      close() {
        screen.close();
        resolve(stopReading());
      },
    };
    const content = () => <SettingsScreen state={state} options={options} controls={controls} />;
    const screen: OpenScreen = openScreen(content, options.color);
  });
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
  const state: State = {
    tab: "Settings",
    layer: "yours",
    at: 0,
    rows: [],
    list: new Viewport(),
    status: { text: "" },
  };
  reload(state, options);
  do {
    if (state.toEdit) visitEditor(state, state.toEdit, options);
    state.toEdit = undefined;
    await showUntilLeft(state, options);
  } while (state.toEdit);
}
