import { readlinkSync } from "node:fs";
import { ignored } from "../core/debug.ts";
import { GUEST } from "../core/paths.ts";
import { SHELL } from "../core/session.ts";
import { shellCommand, shellQuote } from "../core/text.ts";
import { type Exec, type FinishOptions, finish, type Outcome, startExec } from "../engine/exec.ts";
import { harnessCommand } from "../harness/command.ts";
import type { Sandbox } from "./sandbox.ts";

/** A harness or a shell: what the user launches, and what a restart would interrupt. */
export interface Program {
  name: string;
  command: string[];
  env?: Record<string, string>;
}

export function programFor({ input }: Sandbox, harness: string, args: string[]): Program {
  const { adapter, profile, standIn } = input;
  if (harness === SHELL || !adapter) return { name: SHELL, command: ["bash", ...args] };
  return { name: adapter.name, command: harnessCommand(adapter, args, profile.settings, standIn) };
}

const LOOK_AND_FEEL = [
  ...["TERM", "COLORTERM", "COLORFGBG", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "LC_TERMINAL", "VTE_VERSION"],
  ...["NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "LANG", "LANGUAGE", "TZ"],
];

function systemTimeZone(): string | undefined {
  try {
    return /zoneinfo\/(.+)$/.exec(readlinkSync("/etc/localtime"))?.[1];
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

/** The terminal, locale and time zone of the host, unless the user's `[env]` says otherwise. */
function lookAndFeel({ input: { hostEnv, profile } }: Sandbox): Record<string, string> {
  const values = {
    TZ: systemTimeZone(),
    ...Object.fromEntries(LOOK_AND_FEEL.flatMap((name) => (hostEnv[name] ? [[name, hostEnv[name]]] : []))),
    // Bash would complain of it before `enter` had made the locale.
    HOST_LC_ALL: hostEnv.LC_ALL,
  };
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) =>
      value && !(name in profile.settings.env) ? [[name, value]] : [],
    ),
  );
}

/** What to send through a connection to call one of images/guest/enter's functions. */
export function requestScript(sandbox: Sandbox, call: string[], env: Record<string, string> = {}): string {
  const variables = Object.entries({ ...lookAndFeel(sandbox), ...sandbox.plan.secretEnv, ...env });
  return [
    ...variables.map(([name, value]) => `export ${shellQuote(`${name}=${value}`)}`),
    shellCommand(call),
  ].join("\n");
}

export const socketName = ({ session }: Sandbox, program: Program): string => `${session.id}-${program.name}`;

export interface Running extends Exec {
  /** Signals the program and its children. */
  kill(signal: NodeJS.Signals): Promise<void>;
}

/** Starts a program with no terminal. Its input, outputs and exit code pass through as they are. */
export async function startProgram(
  sandbox: Sandbox,
  program: Omit<Program, "name"> | Program,
): Promise<Running> {
  const { engine, session } = sandbox;
  const connection = await ("name" in program ? sandbox.takeSpare() : sandbox.connect());
  const name = "name" in program ? socketName(sandbox, program) : "";
  connection.send(requestScript(sandbox, ["pass", name, ...program.command], program.env));
  if (name) sandbox.startDeferred();
  const kill = async (signal: NodeJS.Signals) => {
    const script = 'kill -s "$1" -- "-$2" || kill -s "$1" "$2"';
    const command = ["bash", "-c", script, "kill", signal, `${connection.pid}`];
    await finish(await startExec(engine, session.container, command, { workdir: GUEST.sockets }));
  };
  return { ...connection.exec, kill };
}

export interface RunOptions extends FinishOptions {
  env?: Record<string, string>;
}

/** Runs a command at /work as the agent, with the agent's environment, and waits for it. */
export async function runInSandbox(
  sandbox: Sandbox,
  command: string[],
  options: RunOptions = {},
): Promise<Outcome> {
  return finish(await startProgram(sandbox, { command, env: options.env }), options);
}
