import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import * as z from "zod/mini";
import { context } from "../../core/context.ts";
import { codeOf, messageOf, OmhError, UsageError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import type { Session } from "../../core/session.ts";
import { inHome } from "../../home/layout.ts";
import { dataFiles } from "../../profile/shipped-data.ts";
import { readToml } from "../../profile/source.ts";

const EDITOR = z.strictObject({ name: z.string(), bin: z.string(), args: z.array(z.string()) });

export const sshUrl = (session: Session): string => `ssh://${session.container}${GUEST.work}`;

export const editorNames = (): string[] => [...dataFiles("editors").keys()];

/** The command that opens the session's /work in an editor. */
export function editorCommand(name: string, session: Session): string[] {
  const path = dataFiles("editors").get(name);
  if (!path) {
    throw new UsageError(
      `omh knows no editor called ${name}; it knows ${editorNames().join(", ")}`,
      `Describe yours in ${inHome.editors()}, or print the SSH alias: omh ${session.id} attach`,
    );
  }
  const { data } = EDITOR.safeParse(readToml(path));
  if (!data) {
    throw new OmhError("invalid_settings", `${path} does not describe an editor`, {
      remedy: 'Give it exactly these keys: name = "zed", bin = "zed", args = ["$URL"]',
    });
  }
  const filled = (arg: string) =>
    arg.replaceAll("$ALIAS", session.container).replaceAll("$URL", sshUrl(session));
  return [data.bin, ...data.args.map(filled)];
}

/** $EDITOR is set for other purposes, so it counts only when it names an editor that omh knows. */
export function defaultEditor(env = context().env): string | undefined {
  const general = basename(env.EDITOR?.replace(/\s+-.*/s, "") ?? "");
  return env.OMH_EDITOR || editorNames().find((name) => name === general);
}

/** The editor's exit code, or undefined if it is not installed. It may take the terminal over. */
export async function runEditor([bin = "", ...args]: string[]): Promise<number | undefined> {
  const { cwd, env } = context();
  try {
    const [status] = await once(spawn(bin, args, { cwd, env, stdio: "inherit" }), "exit");
    return status ?? 1;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw new OmhError("program_failed", `${bin} could not start`, {
      evidence: messageOf(error),
      remedy: "Check that it runs by itself.",
    });
  }
}
