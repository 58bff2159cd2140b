import { basename, join } from "node:path";
import { ignored } from "../core/debug.ts";
import { removeFile } from "../core/files.ts";
import { identityOf, isAlive } from "../core/processes.ts";
import type { Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import type { Engine } from "../engine/engine.ts";
import type { PlanInput } from "../sandbox/plan/input.ts";
import { startReader } from "./reader.ts";
import { servePage } from "./server.ts";

/** Format 1 has no `identity`. */
const records = jsonStore<{ url: string; pid: number; identity?: string }>(1);
const recordOf = (session: Session) => join(session.run, "graph-viewer.json");

/** The viewer's address, if it is running and accepts the request. Only the right one knows the secret path. */
async function request(session: Session, route: string, method = "GET"): Promise<string | undefined> {
  const record = records.read(recordOf(session));
  if (!record || !isAlive(record.identity ?? `${record.pid}`)) return undefined;
  const answer = await fetch(record.url + route, { method, signal: AbortSignal.timeout(10_000) }).catch(
    ignored,
  );
  return answer?.ok ? record.url : undefined;
}

export const runningViewer = (session: Session): Promise<string | undefined> => request(session, "title");

/** It is asked, never signalled: its pid may be another process's by now. */
export const stopViewer = (session: Session): Promise<string | undefined> => request(session, "stop", "POST");

/** Serves a session's graph until it is stopped, is left idle, or the session goes down. */
export async function runViewer(
  engine: Engine,
  input: PlanInput,
  onReady: (url: string) => void,
): Promise<void> {
  const { session } = input;
  const reader = await startReader(engine, input);
  try {
    const page = await servePage(reader, `${basename(session.repo.root)} ${session.id}`);
    records.write(recordOf(session), { url: page.url, pid: process.pid, identity: identityOf(process.pid) });
    onReady(page.url);
    await Promise.race([page.finished, reader.gone]);
    if (records.read(recordOf(session))?.url === page.url) removeFile(recordOf(session));
    page.close();
  } finally {
    await reader.close();
  }
}
