import { ignored } from "../core/debug.ts";
import { messageOf } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { blockedHosts, maskedNames, readTraffic } from "../gateway/traffic.ts";
import { readRecord } from "../session/records.ts";
import type { SandboxState } from "../session/state.ts";
import { type FileStat, withDiff } from "../work/diff.ts";
import { type LastChecks, lastChecks } from "../work/last-checks.ts";
import { readWork, type Work } from "../work/state.ts";
import { type Agent, readAgent } from "./agent.ts";
import type { Overlap } from "./overlaps.ts";
import type { Usage, UsageMeter } from "./usage.ts";

/** What a few small files say of a session. */
export interface Glance {
  name?: string | undefined;
  harness?: string | undefined;
  account?: string | undefined;
  /** Absent until the engine has answered. */
  agent?: Agent | undefined;
  activeAt?: number | undefined;
  blocked: string[];
  masked?: string[];
  checks?: LastChecks | undefined;
  /** Why it could not be read. */
  fault?: string | undefined;
}

/** What git and the transcripts say. */
export interface Study {
  work: Work;
  lines: { added: number; removed: number } | undefined;
  usage: Usage;
}

/** One row of the launcher. */
export interface Entry extends Glance, Partial<Study> {
  session: Session;
  overlaps: Overlap[];
  /** Goes up whenever its files or commits may have changed. */
  revision: number;
}

export function glanceAt(session: Session, sandbox: SandboxState["state"] | undefined): Glance {
  try {
    const { name, harness, account, usedAt = "" } = readRecord(session) ?? {};
    const agent = sandbox && readAgent(session, sandbox);
    const activeAt = Math.max(agent?.at ?? 0, Date.parse(usedAt) || 0) || undefined;
    const traffic = readTraffic(session);
    const [blocked, masked, checks] = [
      blockedHosts(session, traffic),
      maskedNames(traffic),
      lastChecks(session),
    ];
    return { name, harness, account, agent, activeAt, blocked, masked, checks, fault: undefined };
  } catch (error) {
    return { blocked: [], agent: undefined, fault: messageOf(error) };
  }
}

export function linesIn(files: FileStat[]): { added: number; removed: number } {
  const sum = (side: "added" | "removed") => files.reduce((total, file) => total + (file[side] ?? 0), 0);
  return { added: sum("added"), removed: sum("removed") };
}

export async function study(session: Session, meter: UsageMeter): Promise<Study> {
  const [work, usage] = await Promise.all([readWork(session), meter.read()]);
  if (work.state === "unknown") return { work, usage, lines: undefined };
  const files = work.changedFiles.length > 0 ? withDiff(session, {}, (diff) => diff.files()) : [];
  return { work, usage, lines: await Promise.resolve(files).then(linesIn, ignored) };
}
