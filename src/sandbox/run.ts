import { readlinkSync } from "node:fs";
import { ignored } from "../core/debug.ts";
import { SHELL } from "../core/session.ts";
import { type Exec, type FinishOptions, finish, type Outcome } from "../engine/exec.ts";
import { harnessCommand } from "../harness/command.ts";
import { call, containerGuest, type Guest } from "./call.ts";
import type { Connection } from "./connection.ts";
import type { Mode } from "./protocol/entry.ts";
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

/** Has the connection start a program with the agent's environment. */
export function startOn(
  connection: Connection,
  sandbox: Sandbox,
  mode: Mode,
  { command, env }: Omit<Program, "name">,
): Exec {
  connection.send({ mode, command, env: { ...lookAndFeel(sandbox), ...sandbox.plan.secretEnv, ...env } });
  return connection.exec;
}

/** Its requests run at /work as the agent. `env` is added to each, and `connect` says which connection each takes. */
export function guestOf(
  sandbox: Sandbox,
  env: Record<string, string> = {},
  connect = () => sandbox.connect(),
): Guest {
  return {
    name: sandbox.session.id,
    async open() {
      const connection = await connect();
      return {
        version: connection.version,
        close: connection.exec.close,
        start: async (command, more) =>
          startOn(connection, sandbox, { verb: "pass", name: "" }, { command, env: { ...env, ...more } }),
      };
    },
  };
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
  const exec = startOn(connection, sandbox, { verb: "pass", name }, program);
  if (name) sandbox.startDeferred();
  const kill = async (signal: NodeJS.Signals) => {
    await call(containerGuest(engine, session.container), "signal", { signal, pid: connection.pid });
  };
  return { ...exec, kill };
}

export interface RunOptions extends FinishOptions {
  env?: Record<string, string>;
}

/** Runs a user's or an adapter's command at /work and waits for it, or tests that one can run. The rest are requests. */
export async function runInSandbox(
  sandbox: Sandbox,
  command: string[],
  options: RunOptions = {},
): Promise<Outcome> {
  return finish(await startProgram(sandbox, { command, env: options.env }), options);
}
