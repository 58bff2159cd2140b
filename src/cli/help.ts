import type { Command } from "commander";
import { table } from "../ui/table.ts";
import { explain } from "./command.ts";
import { FLAGS } from "./flags.ts";

/** A command that is in none of these comes last, under Commands. */
const GROUPS = {
  "Sessions:": ["s", "race", "allow", "deny", "graph", "memory"],
  "Your profile:": ["config", "repo", "use", "unuse", "import", "eject", "why", "info"],
  "Unattended agents:": [
    "agent",
    "job",
    "task",
    "status",
    "events",
    "daemon",
    "watch",
    "lock",
    "report",
    "plugin",
  ],
  "This machine:": ["setup", "demo", "auth", "doctor", "init", "upgrade", "prune", "completion"],
};

const ORDER = Object.values(GROUPS).flat();

export const inHelpOrder = (names: string[]): string[] => [
  ...ORDER.filter((name) => names.includes(name)),
  ...names.filter((name) => !ORDER.includes(name)),
];

function summary(): string {
  const flags = FLAGS.filter((flag) => !flag.global).map(({ short, long, value, help }) => [
    `  ${[short && `${short},`, long, value].filter(Boolean).join(" ")}`,
    help,
  ]);
  return `Run a coding agent in a container, on its own git worktree, and harvest its commits.
With no arguments, on a terminal, omh opens the launcher: a live list of your sessions.

Flags for starting or rejoining an agent:
${table(flags).join("\n")}`;
}

/** `omh --help`. */
export function explainProgram(program: Command): void {
  explain(
    program,
    summary(),
    "omh claude",
    "omh --new codex",
    'omh --new --detach --name fix-login claude "Fix the login test"',
    "omh s02 commit --keep",
    "omh s --help",
  )
    .usage(
      `[flags] [session] <harness> [its arguments]
       omh [flags] [session] shell [bash arguments]
       omh [options] <command>`,
    )
    .configureHelp({ subcommandTerm: (command) => command.name() });
  for (const command of program.commands) {
    const [heading] = Object.entries(GROUPS).find(([, names]) => names.includes(command.name())) ?? [];
    if (heading) command.helpGroup(heading);
  }
}
