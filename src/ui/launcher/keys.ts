import type { Key } from "ink";
import { needsUser } from "../../overview/agent.ts";
import { styled } from "../spans.ts";
import type { KeyHandlers, OnKey } from "../terminal/keystrokes.ts";
import { Viewport } from "../viewport.ts";
import { ACTIONS, newSession } from "./actions.ts";
import { stepOf } from "./dialog.ts";
import type { Launcher } from "./launcher.ts";

const FAR = 1e9;

function scrollOf(input: string, key: Key, page: number): number {
  if (key.pageDown || input === " ") return page;
  if (key.pageUp || input === "b") return -page;
  if (key.end || input === "G") return FAR;
  if (key.home || input === "g") return -FAR;
  return Number(input === "J") - Number(input === "K");
}

function selectNextWaiting({ board, sessions }: Launcher): void {
  const waiting = board.entries.flatMap(({ agent }, index) => (agent && needsUser(agent) ? index : []));
  sessions.select(waiting.find((index) => index > sessions.at) ?? waiting[0] ?? sessions.at);
}

function pressOnSessions(launcher: Launcher, input: string): void {
  const { selected, host, board } = launcher;
  const action = ACTIONS.find(({ key }) => key === input);
  const repo = host.repo ?? selected?.session.repo;
  if (input === "w") selectNextWaiting(launcher);
  else if (input === "A") launcher.toggleScope();
  else if (input === "r") board.refresh();
  else if (input === "n") void launcher.act(repo, (means) => newSession(repo, selected?.harness, means));
  else if (action && selected)
    void launcher.act(selected.session.repo, (means) => action.act(selected, means));
}

function quit(launcher: Launcher): void {
  const [running] = launcher.running;
  if (running)
    launcher.status = [styled("red", `${running.title} is still running. Ctrl-C quits when it ends.`)];
  else launcher.stage.quit();
}

function pressOnPage(launcher: Launcher, input: string, key: Key): void {
  const { place } = launcher;
  const [step, scroll] = [stepOf(input, key), scrollOf(input, key, Math.max(1, place.pane.height - 1))];
  const sideways = key.tab ? (key.shift ? -1 : 1) : Number(key.rightArrow) - Number(key.leftArrow);
  if (step && launcher.isZoomed) place.scroll(step);
  else if (step) place.select(place.at + step);
  else if (scroll) place.scroll(scroll);
  else if (sideways) place.showTab(place.tab + sideways);
  else if (/^[1-9]$/.test(input) && Number(input) <= place.tabs.length) place.showTab(Number(input) - 1);
  else if (input === "z" || key.escape) launcher.isZoomed = !key.escape && !launcher.isZoomed;
  else if (input === "?") launcher.help = new Viewport();
  else if (input === "o") void launcher.act(undefined, () => launcher.toggleJobs());
  else if (input === "i") void launcher.showReport();
  else if (input === "q") quit(launcher);
  else if (!launcher.jobs) pressOnSessions(launcher, key.return ? "enter" : input);
}

function pressOne(launcher: Launcher, input: string, key: Key): void {
  const { dialog, help } = launcher;
  if (dialog) {
    const isCancel = key.escape || (key.ctrl && input === "c");
    const given = isCancel
      ? undefined
      : dialog.press(key.ctrl && dialog.body.kind !== "text" ? "" : input, key);
    if (given || isCancel) dialog.close(given);
  } else if (key.ctrl) {
    if (input === "c") launcher.stage.quit();
  } else if (help) {
    const scroll = stepOf(input, key) || scrollOf(input, key, help.height);
    if (scroll) help.top += scroll;
    else launcher.help = undefined;
  } else if (!launcher.isPreparing) {
    launcher.status = [];
    pressOnPage(launcher, input, key);
  }
}

function paste({ dialog }: Launcher, text: string, key: Key): void {
  if (dialog?.body.kind === "text") dialog.press(text, key);
}

export function keyHandlers(launcher: Launcher): KeyHandlers {
  const thenRedraw =
    (handle: typeof paste): OnKey =>
    (input, key) => {
      handle(launcher, input, key);
      launcher.stage.redraw();
    };
  return { press: thenRedraw(pressOne), paste: thenRedraw(paste) };
}
