import { randomBytes } from "node:crypto";
import { linkSync } from "node:fs";
import { basename } from "node:path";
import { codeOf } from "../../core/errors.ts";
import { listNames, readText, removeFile, writeAtomic } from "../../core/files.ts";
import type { Mount } from "../../core/sandbox.ts";
import type { Session } from "../../core/session.ts";
import { jsonStore } from "../../core/store.ts";
import { checkoutWithKey } from "../../home/checkouts.ts";
import { inHome } from "../../home/layout.ts";
import { sessionAt } from "../../home/sessions.ts";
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
  /** Only in format 1, where a later session could have the same paths. */
  createdAt?: string | undefined;
  mounts: Mount[];
  /** The pod that was given the files. Any other has none of the work. */
  pod?: { name: string; uid: string } | undefined;
  isSetUp?: boolean;
  /** Whether the host has all that the pod has. */
  isHeld?: boolean;
  /** Whether the pod was stopped for that, and so before its work had passed the checks. */
  wasCutShort?: boolean;
}

/** Format 1 has the whole session, and this much of it names one. */
type StoredPod = Omit<PodRecord, "session"> & { session: { repo: { key: string }; worktree: string } };

const store = jsonStore<StoredPod>(2, "now");
const pathOf = (id: string) => inHome.pods(`${id}.json`);

export function readPod(id: string): PodRecord | undefined {
  const record = store.read(pathOf(id));
  const session =
    record && sessionAt(checkoutWithKey(record.session.repo.key), basename(record.session.worktree));
  return session && { ...record, session };
}

const surveys = jsonStore<{ sent: Sent }>(1, "now");
const sentFile = (id: string) => inHome.sentToPods(`${id}.json`);

/** With no survey, every file here counts as changed, and so none is overwritten. */
export const readSent = (id: string): Sent => surveys.read(sentFile(id))?.sent ?? {};
export const writeSent = (id: string, sent: Sent): void => surveys.write(sentFile(id), { sent });

export function forgetPod(id: string): void {
  for (const path of [sentFile(id), pathOf(id)]) removeFile(path);
}

export function writePod(id: string, record: PodRecord): PodRecord {
  const { repo, worktree } = record.session;
  store.write(pathOf(id), { ...record, session: { repo: { key: repo.key }, worktree } });
  return record;
}

/** A record that has gone stays gone: its job was stopped meanwhile. */
export function updatePod(id: string, changes: Partial<PodRecord>): void {
  const record = readPod(id);
  if (record) writePod(id, { ...record, ...changes });
}

export const recordedPods = (): string[] =>
  listNames(inHome.pods()).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);

export const agentOf = ({ pod }: PodRecord): Target => ({ pod: `${pod?.name}`, container: CONTAINERS.agent });

/** Whether the host has the pod's finished work, so that the pod no longer matters. */
export const isHome = (record: PodRecord | undefined): boolean =>
  Boolean(record?.isHeld && !record.wasCutShort);

export function hasSession({ session, createdAt }: PodRecord): boolean {
  const record = readRecord(session);
  return record !== undefined && record.createdAt === (createdAt ?? record.createdAt);
}

/** Tells this home's objects from those of others in the namespace, whose paths and job ids may be the same. */
export function installationId(): string {
  const path = inHome.installationId();
  const known = readText(path);
  if (known) return known;
  const draft = `${path}.${process.pid}`;
  writeAtomic(draft, randomBytes(4).toString("hex"));
  try {
    linkSync(draft, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    removeFile(draft);
  }
  return installationId();
}
