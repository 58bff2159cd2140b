import { existsSync } from "node:fs";
import { join } from "node:path";
import { context, userHome } from "../../core/context.ts";
import { digest } from "../../core/digest.ts";
import { jsonStore } from "../../core/store.ts";
import { inHome, omhHome } from "../../home/layout.ts";
import { launchdService } from "./launchd.ts";
import type { Service } from "./manager.ts";
import { systemdService } from "./systemd.ts";

interface ServiceRecord {
  /** The daemon's flags. */
  args: string[];
  /** Node and omh. An upgrade of either can remove them. */
  programs: string[];
}

export type InstalledService = Service & ServiceRecord;

export const serviceRecords = jsonStore<ServiceRecord>(1);
export const serviceRecordPath = (): string => inHome.serviceRecord();

/** Each home has a service of its own. */
export function serviceOfHome(): Service {
  const name = omhHome() === join(userHome(), ".omh") ? "omh" : `omh-${digest(omhHome(), 8)}`;
  const uid = process.getuid?.() ?? 0;
  return context().platform === "darwin" ? launchdService(name, uid) : systemdService(name, uid);
}

export function installedService(): InstalledService | undefined {
  const record = serviceRecords.read(serviceRecordPath());
  const service = serviceOfHome();
  return record && existsSync(service.file) ? { ...service, ...record } : undefined;
}

/** Why the service could not start now. */
export function faultOfService({ programs }: InstalledService): string | undefined {
  const gone = programs.find((program) => !existsSync(program));
  return gone && `the service runs ${gone}, which is gone`;
}
