import { existsSync, realpathSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { context } from "../../core/context.ts";
import { OmhError } from "../../core/errors.ts";
import { readText, removeFile, writeAtomic } from "../../core/files.ts";
import { shipped } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import { printableLine, shellQuote } from "../../core/text.ts";
import { runningDaemon } from "../../jobs/store/daemon.ts";
import type { Store } from "../../jobs/store/database.ts";
import { startDaemon, stopDaemon } from "../control.ts";
import { refuseIfSupervised } from "../supervised.ts";
import { installedService, serviceOfHome, serviceRecordPath, serviceRecords } from "./installed.ts";
import { type Service, type ServiceProgram, WRITTEN_BY_OMH } from "./manager.ts";
import { secretsFile, serviceVariables, variablesLeftOut } from "./variables.ts";

export interface Installation extends Pick<Service, "manager" | "name" | "file"> {
  /** False in a dry run, which has no `pid`. */
  installed: boolean;
  text: string;
  pid?: number | undefined;
}

/** Homebrew removes a version's own folder when it upgrades, and keeps the link on PATH. fnm's links go with their shell. */
function lastingNode(): string {
  const folders = (context().env.PATH ?? "").split(delimiter);
  const isThisNode = (path: string) => existsSync(path) && realpathSync(path) === process.execPath;
  const links = folders
    .filter((folder) => isAbsolute(folder) && !folder.includes("fnm_multishells"))
    .map((folder) => join(folder, "node"));
  return links.find(isThisNode) ?? process.execPath;
}

function requireWritable({ file }: Service, { command, variables }: ServiceProgram): void {
  const broken = [...command, ...Object.values(variables)].find((text) => /\p{Cc}/u.test(text));
  if (broken)
    throw new OmhError("invalid_input", `a service's file cannot hold ${printableLine(broken)}`, {
      remedy: "Take the control character out of that path or variable.",
    });
  if (readText(file)?.includes(WRITTEN_BY_OMH) === false)
    throw new OmhError("already_exists", `omh did not write ${file}, and will not replace it`, {
      remedy: `Stop that service, and move the file aside: mv ${shellQuote(file)} ~`,
    });
}

/** With no `flags`, the service gets those that it, or the running daemon, had. */
export async function installService(
  store: Store,
  flags: string[],
  { dryRun }: { dryRun: boolean },
  reporter: Reporter,
): Promise<Installation> {
  const service = serviceOfHome();
  const { manager, name, file } = service;
  const args = flags.length > 0 ? flags : ((installedService() ?? runningDaemon(store))?.args ?? []);
  const [node, omh] = [lastingNode(), shipped("dist", "omh.cjs")];
  const program = {
    command: [node, `--env-file=${secretsFile()}`, omh, "daemon", "run", ...args],
    variables: serviceVariables(name),
  };
  requireWritable(service, program);
  refuseIfSupervised(runningDaemon(store));
  const text = service.fileText(program);
  if (!dryRun) await service.requireManager();
  const leftOut = variablesLeftOut();
  if (leftOut.length > 0)
    reporter.warn(
      `the service does not get ${leftOut.join(", ")}. Put any that it needs in ${secretsFile()}`,
    );
  if (dryRun) return { manager, name, file, text, installed: false };

  serviceRecords.write(serviceRecordPath(), { args, programs: [node, omh] });
  writeAtomic(file, text, 0o644);
  await service.enable();
  await stopDaemon(store);
  const { pid } = await startDaemon(store, []);
  reporter.notice(await service.lifetime());
  return { manager, name, file, text, installed: true, pid };
}

/** Returns the service that it stopped and removed, if there was one. The user's file of secrets stays. */
export async function uninstallService({ dryRun }: { dryRun: boolean }): Promise<Service | undefined> {
  const service = serviceOfHome();
  // The file alone decides, so that a service can be removed after its home has been.
  if (!readText(service.file)?.includes(WRITTEN_BY_OMH)) return undefined;
  if (dryRun) return service;
  await service.stop();
  await service.remove();
  removeFile(serviceRecordPath());
  return service;
}
