import { messageOf } from "../../../core/errors.ts";
import { plural } from "../../../core/text.ts";
import { isBusy, needsUser } from "../../../overview/agent.ts";
import type { Entry } from "../../../overview/entry.ts";
import { ACTIONS } from "../../launcher/actions.ts";
import type { Launcher } from "../../launcher/launcher.ts";
import { commitsPane, diffPane, networkPane, SESSION_TABS, summaryPane } from "../../launcher/panes.ts";
import { dim, type Line, styled } from "../../spans.ts";
import type { KeyHint } from "../../terminal/keystrokes.ts";
import { useTerminal } from "../components/terminal.tsx";
import { Page } from "./page.tsx";
import { Pane } from "./panel.tsx";
import { sessionRows } from "./session-rows.ts";

const SESSION_KEYS: KeyHint[] = [
  ["n", "new"],
  ...ACTIONS.map(({ key, label }): KeyHint => [key, label]),
  ["tab", "pane"],
  ["A", "all"],
  ["o", "jobs"],
  ["?", "help"],
  ["q", "quit"],
];

function welcomeLines(hasRepo: boolean): Line[] {
  if (!hasRepo) return [[], ["  No sessions yet. To begin, change to a git repository and run omh there."]];
  return [
    [],
    [styled("bold", "  No sessions yet.")],
    [],
    ["  Press ", styled("bold", "n"), " to start an agent, in a container and on a branch of its own."],
    [],
    [dim("  Or, from a shell:")],
    ["    omh claude"],
    ['    omh --new --detach --name fix-login claude "Fix the login test"'],
    ['    omh race claude,codex "Speed up the parser"'],
  ];
}

function tallyOf(entries: Entry[]): Line {
  const waiting = entries.filter(({ agent }) => agent && needsUser(agent)).length;
  const working = entries.filter(({ agent }) => agent && isBusy(agent)).length;
  return [
    plural(entries.length, "session"),
    working > 0 ? `, ${working} working` : "",
    ...(waiting > 0 ? [", ", styled(["bold", "magenta"], `${waiting} waiting for you`)] : []),
  ];
}

function paneLines({ host: { readers }, sessions, slowPane }: Launcher, entry: Entry, width: number): Line[] {
  const tab = SESSION_TABS[sessions.tab];
  try {
    if (tab === "Summary") return summaryPane(entry, width);
    if (tab === "Network") return networkPane(entry, readers);
    const read = tab === "Diff" ? diffPane : commitsPane;
    return slowPane.lines(`${entry.session.container} ${tab}`, entry.revision, () => read(entry, readers));
  } catch (error) {
    return [[styled("red", messageOf(error))]];
  }
}

function SessionPane({ launcher, entry, height }: { launcher: Launcher; entry: Entry; height: number }) {
  const lines = paneLines(launcher, entry, useTerminal().width - 1);
  return <Pane title={entry.session.id} lines={lines} place={launcher.sessions} height={height} />;
}

export function SessionsPage({ launcher }: { launcher: Launcher }) {
  const { board, host, selected } = launcher;
  const [heading = [], ...rows] = sessionRows(board.entries, useTerminal().width, !board.repo);
  return (
    <Page
      launcher={launcher}
      tally={tallyOf(board.entries)}
      keys={SESSION_KEYS.filter(([key]) => rows.length > 0 || "nAo?q".includes(key))}
      heading={heading}
      rows={rows}
      empty={welcomeLines(host.repo !== undefined)}
      pane={(height) => selected && <SessionPane launcher={launcher} entry={selected} height={height} />}
    />
  );
}
