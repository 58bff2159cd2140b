import { existsSync } from "node:fs";
import { ignored } from "../../core/debug.ts";
import { OmhError } from "../../core/errors.ts";
import { makeDirectory } from "../../core/files.ts";
import { removeTree } from "../../core/remove.ts";
import { attempt, type Check, fail, pass, skip } from "../../doctor/check.ts";
import { onHost } from "../../harness/transfer/host.ts";
import { installedIn, programOf, requireProgram, runPluginCommand } from "./harness.ts";
import {
  PLUGIN_HARNESSES,
  PLUGIN_ID,
  type PluginHarness,
  packageState,
  pluginPath,
  pluginVersion,
  writePackage,
} from "./package.ts";

/** Claude Code's `install` leaves an older version as it is. */
const INSTALL = { claude: ["install", "update"], codex: ["add"] };

const homeOf = (harness: PluginHarness) => onHost(`~/.${harness}`);

export interface Installation {
  harness: PluginHarness;
  path: string;
  version: string;
  changed: boolean;
}

export function harnessesHere(): PluginHarness[] {
  const found = PLUGIN_HARNESSES.filter(programOf);
  if (found.length > 0) return found;
  throw new OmhError("program_missing", `neither ${PLUGIN_HARNESSES.join(" nor ")} is on your PATH`, {
    remedy:
      "The plugin is for a harness on this machine; sandboxes need none. Install one, then: omh plugin install",
  });
}

export async function installPlugin(
  harness: PluginHarness,
  { force = false, dryRun = false },
): Promise<Installation> {
  requireProgram(harness);
  const [path, version] = [pluginPath(harness), pluginVersion()];
  // Codex refuses even to list the plugins of a home that does not exist.
  const isCurrent =
    !force &&
    existsSync(homeOf(harness)) &&
    packageState(harness) === "current" &&
    (await installedIn(harness))?.version === version;
  const installation = { harness, path, version, changed: !isCurrent };
  if (isCurrent || dryRun) return installation;
  const run = (...args: string[]) => runPluginCommand(harness, args);
  makeDirectory(homeOf(harness));
  if (force) {
    // Neither need be there. Whatever else is wrong, the commands that follow will say.
    await run("remove", PLUGIN_ID).catch(ignored);
    await run("marketplace", "remove", "omh").catch(ignored);
    await removeTree(path);
  }
  writePackage(harness);
  await run("marketplace", "add", path);
  for (const verb of INSTALL[harness]) await run(verb, PLUGIN_ID);
  return installation;
}

export function packageCheck(harness: PluginHarness): Check {
  const [name, state, path] = [`${harness}-package`, packageState(harness), pluginPath(harness)];
  if (state === "current") return pass(name, path);
  const fault = state === "missing" ? "has not been made" : "is not what this omh would make";
  return fail(name, `${path} ${fault}\nRun: omh plugin install ${harness}`);
}

async function homeCheck(harness: PluginHarness): Promise<Check> {
  const [name, home, installed] = [`${harness}-home`, homeOf(harness), await installedIn(harness)];
  const mend = `Run: omh plugin install ${harness} --force`;
  if (!installed) return fail(name, `${home} does not have the plugin\n${mend}`);
  if (!installed.enabled) return fail(name, `the plugin is switched off in ${home}\n${mend}`);
  if (installed.version === pluginVersion()) return pass(name, `${home} has ${installed.version}`);
  return fail(name, `${home} has the stale ${installed.version}, not ${pluginVersion()}\n${mend}`);
}

/** A harness that was not named, is not installed and never had the plugin is no fault. */
export async function pluginChecks(harness: PluginHarness, isNamed: boolean): Promise<Check[]> {
  const name = `${harness}-cli`;
  const isThere = programOf(harness) !== undefined;
  if (!isNamed && !isThere && packageState(harness) === "missing") return [skip(name, "not on your PATH")];
  return [
    ...(await attempt(name, () => pass(name, requireProgram(harness)))),
    ...(await attempt(`${harness}-package`, () => packageCheck(harness))),
    ...(isThere ? await attempt(`${harness}-home`, () => homeCheck(harness)) : []),
  ];
}
