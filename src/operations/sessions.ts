// What every front end can do with a session. Each operation imports its code when it is called, so that a command loads no other's.
import { OmhError, UsageError } from "../core/errors.ts";
import type { Repo, Session } from "../core/session.ts";
import type { Outcome } from "../engine/exec.ts";
import type { Relisting } from "../gateway/list.ts";
import { sessionsOf } from "../home/sessions.ts";
import type { Listed, Listing } from "../overview/listing.ts";
import type { Usage } from "../overview/usage.ts";
import type { Ended } from "../overview/wait.ts";
import type { PushedWithPull } from "../pulls/outbox/open.ts";
import type { Stopping } from "../session/lifecycle.ts";
import type { Harvest, HarvestOptions } from "../work/commit.ts";
import type { Diff, DiffRequest, FileStat } from "../work/diff.ts";
import type { LastChecks } from "../work/last-checks.ts";
import type { Log, TurnEntry } from "../work/log.ts";
import type { Merged } from "../work/merge.ts";
import type { Removed, RemoveOptions } from "../work/remove.ts";
import type { Synced } from "../work/sync.ts";
import type { SyncedEach } from "../work/sync-each.ts";
import type { Editor } from "../work/todo.ts";
import type { Undoing } from "../work/undo.ts";
import type { Caller } from "./caller.ts";
import type { CreateRequest } from "./launch.ts";

function requireMessage(message: unknown, command: string): void {
  if (typeof message === "string" && message.trim() === "")
    throw new UsageError("the commit message is empty", `Give one: omh s ${command} -m "Fix the parser"`);
}

function requireTurn(turn: number | undefined): void {
  if (turn !== undefined && !(Number.isInteger(turn) && turn >= 0))
    throw new UsageError(`${turn} is not the number of a snapshot`, "See them: omh s log --turns");
}

export async function create(repo: Repo, request: CreateRequest, caller: Caller): Promise<Session> {
  const { createSession } = await import("./launch.ts");
  return createSession(repo, request, caller);
}

/** With no checkout, the sessions of all. */
export async function list(repo: Repo | undefined): Promise<Listing> {
  const { listSessions } = await import("../overview/listing.ts");
  return listSessions(repo);
}

export type Status = Listed & { usage: Usage; checks: LastChecks | undefined };

/** A session's row of the list, with what takes longer to read. */
export async function status(session: Session): Promise<Status> {
  const { UsageMeter } = await import("../overview/usage.ts");
  const { lastChecks } = await import("../work/last-checks.ts");
  const [{ sessions }, usage] = await Promise.all([list(session.repo), new UsageMeter(session).read()]);
  const row = sessions.find(({ id }) => id === session.id);
  if (row) return { ...row, usage, checks: lastChecks(session) };
  throw new OmhError("session_not_found", `${session.id} has been removed`, {
    remedy: "List the others: omh s",
  });
}

export interface ExecRequest {
  argv: string[];
  input?: string;
  env?: Record<string, string>;
}

/** Runs a program at /work to its end, starting the sandbox if need be. */
export async function exec(
  session: Session,
  { argv, input, env }: ExecRequest,
  { reporter }: Pick<Caller, "reporter">,
): Promise<Outcome> {
  if (argv.length === 0) throw new UsageError("exec needs a program", 'For example: exec(["npm", "test"])');
  const { startSandbox } = await import("../session/launch/launch.ts");
  const { runInSandbox } = await import("../sandbox/run.ts");
  return runInSandbox(await startSandbox(session, reporter), argv, { input, env });
}

export async function wait(session: Session, { timeoutMs }: { timeoutMs?: number }): Promise<Ended> {
  const { waitForTurn } = await import("../overview/wait.ts");
  return waitForTurn(session, timeoutMs);
}

/** For a diff that may be too large to hold. It can be read only until `use` ends. */
export async function streamDiff<T>(
  session: Session,
  request: DiffRequest,
  { reporter }: Caller,
  use: (diff: Diff) => Promise<T>,
): Promise<T> {
  if ([request.base, request.commit, request.turn].filter((given) => given !== undefined).length > 1)
    throw new UsageError("--base does not go with one commit or snapshot", "Give one or the other.");
  requireTurn(request.turn);
  const { withDiff } = await import("../work/diff.ts");
  return withDiff(session, request, (found) => {
    for (const path of found.nested) reporter.warn(`${path} is a git repository itself, and is not shown`);
    return use(found);
  });
}

export interface Changes {
  id: string;
  files: FileStat[];
  nested: string[];
  patch: string | undefined;
}

export function diff(
  session: Session,
  request: DiffRequest & { patch: boolean },
  caller: Caller,
): Promise<Changes> {
  return streamDiff(session, request, caller, async (found) => {
    const changes = { id: session.id, files: await found.files(), nested: found.nested };
    if (!request.patch) return { ...changes, patch: undefined };
    let patch = "";
    for await (const line of found.lines({ patch: true })) patch += `${line}\n`;
    return { ...changes, patch };
  });
}

export async function log(session: Session): Promise<Log> {
  const { readLog } = await import("../work/log.ts");
  return readLog(session);
}

/** The snapshots that `undo` can go back to, the newest first. */
export async function turns(session: Session): Promise<TurnEntry[]> {
  const { listTurns } = await import("../work/log.ts");
  return listTurns(session);
}

export interface CommitRequest
  extends Pick<HarvestOptions, "allowConflicts" | "skipCarried" | "skipSubmodules"> {
  /** The agent's own commits: all of them, or those with these numbers, such as `1,3-4`. */
  keep?: true | string;
  /** For one commit of the files as they stand. */
  message?: string;
  /** With `keep`, it edits the list of commits. Otherwise it writes the message that was not given. */
  editor?: Editor;
  /** False skips the repository's checks. */
  verify?: boolean;
}

export async function commit(session: Session, request: CommitRequest, caller: Caller): Promise<Harvest> {
  const { keep, message, editor, verify = true, allowConflicts, skipCarried, skipSubmodules } = request;
  if (keep !== undefined && message !== undefined)
    throw new UsageError("-m makes one commit, and --keep lands the agent's own", "Give one or the other.");
  requireMessage(message, "commit");
  const { commitFiles, keepCommits } = await import("../work/commit.ts");
  const { parseSelection } = await import("../work/selection.ts");
  const options = { allowConflicts, skipCarried, skipSubmodules, noVerify: !verify, dryRun: caller.dryRun };
  if (keep === true || typeof keep === "string") {
    const selection = keep === true ? undefined : parseSelection(keep);
    return keepCommits(session, { ...options, selection, editor }, caller.reporter);
  }
  const source = message ?? editor;
  if (source) return commitFiles(session, source, options, caller.reporter);
  throw new UsageError("commit takes either keep or a message", "For example: commit({ keep: true })");
}

export interface SyncRequest {
  base?: string;
  rebase?: boolean;
  /** Goes back to before a sync that stopped at a conflict. */
  abort?: boolean;
  /** Stops the sandbox first, even in the middle of a turn. */
  down?: boolean;
}

/** Conflicts are an outcome, not a failure. */
export async function sync(
  session: Session,
  request: SyncRequest,
  { dryRun, reporter }: Caller,
): Promise<Synced> {
  const { base, rebase, abort, down } = request;
  if (abort && (base !== undefined || rebase))
    throw new UsageError(
      "--abort takes one session back, and goes with no --base or --rebase",
      "For example: omh s02 sync --abort",
    );
  if (abort) return (await import("../work/sync-abort.ts")).abortSync(session, { down, dryRun }, reporter);
  const { syncSession } = await import("../work/sync.ts");
  const { fetcherFor } = await import("../work/sync-plan.ts");
  return syncSession(
    session,
    fetcherFor(session.repo, dryRun, reporter),
    { base, rebase, down, dryRun },
    reporter,
  );
}

/** Every session of a checkout, until the first conflict or refusal. */
export async function syncAll(
  repo: Repo,
  request: SyncRequest,
  { dryRun, reporter }: Caller,
): Promise<SyncedEach> {
  const { base, rebase, abort, down } = request;
  if (abort)
    throw new UsageError(
      "--abort takes one session back, and goes with no --all",
      "For example: omh s02 sync --abort",
    );
  const { syncEach } = await import("../work/sync-each.ts");
  return syncEach(repo, sessionsOf(repo), { base, rebase, down, dryRun }, reporter);
}

/** With no `turn`, it goes back to before the last change. */
export async function undo(session: Session, { turn }: { turn?: number }, caller: Caller): Promise<Undoing> {
  requireTurn(turn);
  const { undo: undoTo } = await import("../work/undo.ts");
  return undoTo(session, turn, caller.dryRun, caller.reporter);
}

export interface PushRequest {
  /** The branch on the remote. It is needed once, and then remembered. */
  name?: string;
  /** Also opens a pull request, unless the branch has one. */
  pr?: boolean;
  force?: boolean;
}

export async function push(
  session: Session,
  { name, pr, force }: PushRequest,
  caller: Caller,
): Promise<PushedWithPull> {
  const pushing = pr
    ? (await import("../pulls/outbox/open.ts")).pushAndOpenPull
    : (await import("../work/push.ts")).pushSession;
  return pushing(session, name, { dryRun: caller.dryRun, force }, caller.reporter);
}

export async function merge(
  session: Session,
  { squash, message }: { squash?: boolean; message?: string },
  { dryRun, reporter }: Caller,
): Promise<Merged> {
  requireMessage(message, "merge --squash");
  const { mergeSession } = await import("../work/merge.ts");
  return mergeSession(session, { dryRun, squash, message }, reporter);
}

/** One that cannot be stopped has a `reason`, and does not keep the others from stopping. */
export async function stopEach(
  sessions: Session[],
  { dryRun }: Caller,
): Promise<({ id: string } & Stopping)[]> {
  const { stopSandbox } = await import("../session/lifecycle.ts");
  return Promise.all(sessions.map(async (each) => ({ id: each.id, ...(await stopSandbox(each, dryRun)) })));
}

export async function stop(
  session: Session,
  { dryRun }: Caller,
): Promise<Exclude<Stopping, { reason: string }>> {
  const { stopSandbox } = await import("../session/lifecycle.ts");
  const stopping = await stopSandbox(session, dryRun);
  if (!("reason" in stopping)) return stopping;
  const code = stopping.outcome === "could not be asked" ? "engine_unreachable" : "engine_refused";
  throw new OmhError(code, `the sandbox of ${session.id} ${stopping.outcome}`, {
    evidence: stopping.reason,
    remedy: "Check the engine: omh doctor",
  });
}

export async function remove(
  session: Session,
  { yes, agreed }: Pick<RemoveOptions, "yes" | "agreed">,
  { dryRun, reporter }: Caller,
): Promise<Removed> {
  const { removeSession } = await import("../work/remove.ts");
  const removed = await removeSession(session, { yes, agreed, dryRun }, reporter);
  const { id, stayed } = removed;
  if (stayed)
    reporter.warn(`the container and volumes of ${id} may still be there (${stayed}). Later: omh prune`);
  return removed;
}

/** Lets every sandbox of a checkout reach these hosts, at once. */
export async function allow(repo: Repo, hosts: string[], { dryRun }: Caller): Promise<Relisting> {
  const { allowHosts } = await import("../gateway/list.ts");
  return allowHosts(repo, hosts, dryRun);
}
