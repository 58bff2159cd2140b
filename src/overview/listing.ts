import { existsSync } from "node:fs";
import type { Repo, Session } from "../core/session.ts";
import { allSessions, sessionsOf, sessionsWithTraces } from "../home/sessions.ts";
import { type Agent, readAgent } from "./agent.ts";
import { type Overlap, overlapsOf } from "./overlaps.ts";
import { describeSessions, type SessionRow } from "./sessions.ts";

export interface Listed extends SessionRow {
  checkout: string;
  agent: Agent;
  overlaps: Overlap[];
}

export interface Listing {
  sessions: Listed[];
  /** Ids that have files in omh's home but no record. */
  leftovers: string[];
}

/** With no checkout, the sessions of all. */
export const sessionsIn = (repo: Repo | undefined): Session[] => (repo ? sessionsOf(repo) : allSessions());

async function listCheckout(repo: Repo): Promise<Listing> {
  const sessions = sessionsOf(repo);
  const rows = (await describeSessions(sessions)).map((row) => ({ ...row, checkout: repo.root }));
  const overlaps = overlapsOf(rows);
  return {
    sessions: rows.flatMap((row, at) => {
      const session = sessions[at];
      return session ? { ...row, agent: readAgent(session, row.state), overlaps: overlaps[at] ?? [] } : [];
    }),
    leftovers: sessionsWithTraces(repo).flatMap(({ id, record }) => (existsSync(record) ? [] : id)),
  };
}

/** It reads no transcript, so it costs little more than a `git status` a session. */
export async function listSessions(repo: Repo | undefined): Promise<Listing> {
  if (repo) return listCheckout(repo);
  const checkouts = new Map(allSessions().map((session) => [session.repo.key, session.repo]));
  const all: Listing = { sessions: [], leftovers: [] };
  for (const checkout of checkouts.values()) {
    const { sessions, leftovers } = await listCheckout(checkout);
    all.sessions.push(...sessions);
    all.leftovers.push(...leftovers.map((id) => `${id} of ${checkout.root}`));
  }
  return all;
}
