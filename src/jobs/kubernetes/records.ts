import { randomBytes } from "node:crypto";
import { linkSync, rmSync } from "node:fs";
import { codeOf } from "../../core/errors.ts";
import { listNames, readText, writeAtomic } from "../../core/files.ts";
import { inHome } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox.ts";
import type { Session } from "../../core/session.ts";
import { jsonStore } from "../../core/store.ts";
import { readRecord } from "../../session/records.ts";
import type { ClusterAddress } from "./cluster.ts";
import type { Target } from "./exec.ts";
import { CONTAINERS } from "./manifests.ts";
import type { Sent } from "./roots.ts";

/** What the cluster holds for one job. It is written before anything is made there, and removed last. */
export interface PodRecord {
  /** The Job's name. */
  name: string;
  place: ClusterAddress;
  gateway: string;
  session: Session;
  /** When the session was made, since its id may pass to another. */
  createdAt: string | undefined;
  mounts: Mount[];
  /** The pod that was given the files. Any other has none of the work. */
  pod?: { name: string; uid: string } | undefined;
  isSetUp?: boolean;
  /** Whether the host has all that the pod has. */
  isHeld?: boolean;
  /** Whether the pod was stopped for that, and so before its work had passed the checks. */
  wasCutShort?: boolean;
}

const store = jsonStore<PodRecord>(1);
const inRecords = (...parts: string[]) => inHome("kubernetes", ...parts);
const pathOf = (id: string) => inRecords("pods", `${id}.json`);

export const readPod = (id: string): PodRecord | undefined => store.read(pathOf(id));

const surveys = jsonStore<{ sent: Sent }>(1);
const sentFile = (id: string) => inRecords("sent", `${id}.json`);

/** With no survey, every file here counts as changed, and so none is overwritten. */
export const readSent = (id: string): Sent => surveys.read(sentFile(id))?.sent ?? {};
export const writeSent = (id: string, sent: Sent): void => surveys.write(sentFile(id), { sent });

export function forgetPod(id: string): void {
  for (const path of [sentFile(id), pathOf(id)]) rmSync(path, { force: true });
}

export function writePod(id: string, record: PodRecord): PodRecord {
  store.write(pathOf(id), record);
  return record;
}

/** A record that has gone stays gone: its job was stopped meanwhile. */
export function updatePod(id: string, changes: Partial<PodRecord>): void {
  const record = readPod(id);
  if (record) writePod(id, { ...record, ...changes });
}

export const recordedPods = (): string[] =>
  listNames(inRecords("pods")).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);

export const agentOf = ({ pod }: PodRecord): Target => ({ pod: `${pod?.name}`, container: CONTAINERS.agent });

/** Whether the host has the pod's finished work, so that the pod no longer matters. */
export const isHome = (record: PodRecord | undefined): boolean =>
  Boolean(record?.isHeld && !record.wasCutShort);

export const hasSession = ({ session, createdAt }: PodRecord): boolean =>
  readRecord(session)?.createdAt === createdAt;

/** Tells this home's objects from those of others in the namespace, whose paths and job ids may be the same. */
export function installationId(): string {
  const path = inRecords("installation");
  const known = readText(path);
  if (known) return known;
  const draft = `${path}.${process.pid}`;
  writeAtomic(draft, randomBytes(4).toString("hex"));
  try {
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(draft);
  }
  return installationId();
}
