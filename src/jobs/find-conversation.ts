import { createReadStream } from "node:fs";
import { posix } from "node:path";
import { createInterface } from "node:readline";
import { OmhError, unlessThrown } from "../core/errors.ts";
import { GUEST } from "../core/paths.ts";
import type { Repo, Session } from "../core/session.ts";
import { valueAt } from "../core/tree.ts";
import { openUntrusted } from "../core/untrusted.ts";
import type { Adapter } from "../harness/adapter.ts";
import { homeOf } from "../harness/places.ts";
import { listTranscripts, readTranscripts } from "../harness/transcripts.ts";
import { sessionsOf } from "../home/sessions.ts";
import { readRecord, sessionCalled } from "../session/records.ts";
import { isConversationId } from "./attempt/conversation.ts";

const MOST_BYTES = 256 << 20;
/** A shorter part of a transcript's path is a folder or a date. */
const SHORTEST_ID = 16;

interface Found {
  session: Session;
  id: string;
}

/** The name that each of a session's conversations has now, by its id. */
async function namesIn(session: Session, adapter: Adapter): Promise<Map<string, string>> {
  const [rule, names] = [adapter.read.names, new Map<string, string>()];
  if (!rule) return names;
  const paths = rule.file
    ? [posix.relative(GUEST.home, rule.file)]
    : listTranscripts(session, adapter).map(({ path }) => path);
  for (const path of paths) {
    const fd = openUntrusted(homeOf(session, adapter.name), path, MOST_BYTES);
    for await (const line of fd === undefined ? [] : createInterface(createReadStream("", { fd }))) {
      const [id, name] = textsIn(line, [rule.session, rule.name]);
      if (isConversationId(id) && name !== undefined) names.set(id, name);
    }
  }
  return names;
}

function textsIn(line: string, paths: string[]): (string | undefined)[] {
  const record: unknown = unlessThrown(() => JSON.parse(line));
  if (record === undefined) return [];
  return paths.map((path) => [valueAt(record, path)].find((value) => typeof value === "string"));
}

/** The name is looked up here, because Codex starts a new thread, and says nothing, for one that it does not know. */
async function byName(sessions: Session[], adapter: Adapter, word: string): Promise<Found | undefined> {
  const found: Found[] = [];
  for (const session of sessions) {
    for (const [id, name] of await namesIn(session, adapter))
      if (name.toLowerCase() === word.toLowerCase()) found.push({ session, id });
  }
  if (new Set(found.map(({ id }) => id)).size <= 1) return found[0];
  throw new OmhError("ambiguous", `several ${adapter.name} sessions are called ${word}`, {
    evidence: found.map(({ session, id }) => `${id}, in ${session.id}`).join("\n"),
    remedy: "Give one of these ids.",
  });
}

async function latestIn(sessions: Session[], adapter: Adapter): Promise<Found | undefined> {
  for (const session of sessions) {
    const id = (await readTranscripts(session, adapter))?.session;
    if (isConversationId(id)) return { session, id };
  }
  return undefined;
}

async function byId(sessions: Session[], adapter: Adapter, id: string): Promise<Found | undefined> {
  const isIts = (part: string) => part === id || part.endsWith(`-${id}`) || part.endsWith(`_${id}`);
  for (const session of isConversationId(id) ? sessions : []) {
    const parts = listTranscripts(session, adapter).flatMap(({ path }) => path.split(/[/.]/));
    const isThere = id.length >= SHORTEST_ID && parts.some(isIts);
    if (isThere || (await latestIn([session], adapter))?.id === id) return { session, id };
  }
  return undefined;
}

/** `word` is an omh session, `last`, or a harness's own name or id. What was said in a seat is never carried on. */
export async function findConversation(repo: Repo, adapter: Adapter, word: string): Promise<Found> {
  const named = sessionCalled(repo, word);
  const sessions = (named ? [named] : sessionsOf(repo))
    .filter((session) => {
      const { harness, seat, job } = readRecord(session) ?? {};
      return harness === adapter.name && !seat && !(job && word === "last");
    })
    .map((session) => ({ session, at: listTranscripts(session, adapter).at(-1)?.changedAt ?? 0 }))
    .sort((one, other) => other.at - one.at)
    .map(({ session }) => session);
  const found =
    named || word === "last"
      ? await latestIn(sessions, adapter)
      : ((await byName(sessions, adapter, word)) ?? (await byId(sessions, adapter, word)));
  if (found) return found;
  throw new OmhError(
    "not_found",
    `no omh session of ${repo.root} holds a ${adapter.name} session${word === "last" ? "" : ` called ${word}`}`,
    {
      remedy: `Give an id from omh s, ${adapter.name}'s own id or name for a conversation in one of those, or last.`,
    },
  );
}
