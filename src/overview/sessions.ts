import type { Session } from "../core/session.ts";
import { blockedHosts, maskedNames, readTraffic } from "../gateway/traffic.ts";
import { readRecord } from "../session/records.ts";
import { sandboxStates } from "../session/state.ts";
import { readWorkOfAll, type Work } from "../work/state.ts";

export interface SessionRow {
  id: string;
  /** No other session ever has it, while `id` passes to a later one. */
  uid: string;
  name: string | undefined;
  branch: string;
  state: "up" | "stopped" | "unknown";
  /** The engine's words, when the state is unknown. */
  reason: string | undefined;
  worktree: string;
  container: string;
  harness: string | undefined;
  account: string | undefined;
  usedAt: string | undefined;
  /** The job whose pod has its files. */
  away: string | undefined;
  work: Work;
  /** The hosts that the gateway refused it. */
  blocked: string[];
  /** The carried credentials that the gateway kept from its model, by name. */
  masked: string[];
}

/** The engine and git are asked at the same time, each once for all the sessions. */
export async function describeSessions(sessions: Session[]): Promise<SessionRow[]> {
  const [works, states] = await Promise.all([readWorkOfAll(sessions), sandboxStates(sessions)]);
  return sessions.flatMap((session, index) => {
    const [work, sandbox] = [works[index], states[index]];
    if (!work || !sandbox) return [];
    const { id, uid, branch, worktree, container } = session;
    const { name, harness, account, usedAt, away } = readRecord(session) ?? {};
    const reason = sandbox.state === "unknown" ? sandbox.reason : undefined;
    const traffic = readTraffic(session);
    return {
      id,
      uid,
      name,
      branch,
      state: sandbox.state,
      reason,
      worktree,
      container,
      harness,
      account,
      usedAt,
      away,
      work,
      blocked: blockedHosts(session, traffic),
      masked: maskedNames(traffic),
    };
  });
}
