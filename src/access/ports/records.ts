import { join } from "node:path";
import { listNames } from "../../core/files.ts";
import { isAlive } from "../../core/processes.ts";
import type { Session } from "../../core/session.ts";
import { jsonStore } from "../../core/store.ts";

/** A forward lasts as long as its record: removing that closes it. */
export interface PortRecord {
  port: number;
  hostPort: number;
  /** The process that listens. */
  pid: number;
  /** Format 1 has none. */
  identity?: string;
  /** When the sandbox had started, which tells a record of this run from one that a crash left. */
  sandboxStartedAt: string;
}

export const portStore = jsonStore<PortRecord>(1);
export const portsFolder = (session: Session): string => join(session.run, "ports");
export const portFile = (session: Session, port: number): string =>
  join(portsFolder(session), `${port}.json`);

/** There while a launch's declared ports are being opened in the background. */
export const openingMark = (session: Session): string => join(session.run, "opening-ports");

export const hasKeeper = ({ pid, identity }: PortRecord): boolean => isAlive(identity ?? `${pid}`);

export function recordedPorts(session: Session): PortRecord[] {
  return listNames(portsFolder(session))
    .filter((name) => /^\d+\.json$/.test(name))
    .flatMap((name) => portStore.read(join(portsFolder(session), name)) ?? [])
    .filter(hasKeeper)
    .sort((a, b) => a.port - b.port);
}
