import { execFile } from "node:child_process";
import { accessSync, constants } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { context, userHome } from "../../core/context.ts";
import { messageOf, OmhError, unlessThrown } from "../../core/errors.ts";
import { shellCommand } from "../../core/text.ts";
import { PLUGIN_ID, type PluginHarness } from "./package.ts";

/** The harness on the user's own machine. Its files are its own, so omh only ever runs its plugin commands. */

const TIMEOUT_MS = 60_000;

export function programOf(harness: PluginHarness): string | undefined {
  const candidates = (context().env.PATH ?? "").split(delimiter).filter(isAbsolute);
  return candidates
    .map((folder) => join(folder, harness))
    .find((path) => {
      return unlessThrown(() => {
        accessSync(path, constants.X_OK);
        return true;
      });
    });
}

export function requireProgram(harness: PluginHarness): string {
  const program = programOf(harness);
  if (program) return program;
  throw new OmhError("program_missing", `${harness} is not on your PATH`, {
    remedy: `The plugin is for a ${harness} on this machine; sandboxes need none. Install ${harness}, then: omh plugin install ${harness}`,
  });
}

export async function runPluginCommand(harness: PluginHarness, args: string[]): Promise<string> {
  // Away from any project, whose own settings would otherwise have a say.
  const options = { cwd: userHome(), env: context().env, timeout: TIMEOUT_MS };
  const running = promisify(execFile)(requireProgram(harness), ["plugin", ...args], options);
  running.child.stdin?.end();
  const { stdout } = await running.catch((cause) => {
    throw new OmhError("program_failed", `${shellCommand([harness, "plugin", ...args])} failed`, {
      evidence: cause.stderr || cause.stdout || messageOf(cause),
      remedy: `Check that ${harness} is recent and has plugins switched on. Otherwise start afresh: omh plugin install ${harness} --force`,
      cause,
    });
  });
  return stdout;
}

export interface Installed {
  version: string;
  enabled: boolean;
}

export async function installedIn(harness: PluginHarness): Promise<Installed | undefined> {
  const answer = await runPluginCommand(harness, ["list", "--json"]);
  try {
    const list = JSON.parse(answer);
    const plugins: (Installed & { id?: string; pluginId?: string })[] = list.installed ?? list;
    return plugins.find(({ id, pluginId }) => (id ?? pluginId) === PLUGIN_ID);
  } catch (cause) {
    throw new OmhError("program_failed", `${harness}'s list of plugins cannot be read`, {
      remedy: `Upgrade ${harness}.`,
      cause,
    });
  }
}
