import { setImmediate } from "node:timers/promises";
import { allDone } from "../../core/all-done.ts";
import { isoNow } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { killPoint } from "../../core/kill-point.ts";
import type { Reporter } from "../../core/reporter.ts";
import { type Repo, type Session, SHELL } from "../../core/session.ts";
import { rememberEngine } from "../../engine/discovery.ts";
import { tolerate } from "../../engine/errors.ts";
import type { BuiltImage } from "../../engine/images/ensure.ts";
import { sessionLabels } from "../../engine/labels.ts";
import { removeResources } from "../../engine/resources.ts";
import { openGateway } from "../../gateway/gateway.ts";
import { resolveStart, type Start } from "../../git/start.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { newSession, sessionsOf } from "../../home/sessions.ts";
import { connect } from "../../sandbox/connection.ts";
import { closeConnection, type Sandbox } from "../../sandbox/sandbox.ts";
import { fill } from "../../workspace/fill.ts";
import { announceHistory } from "../../workspace/history/notice.ts";
import { forgetRemoved, takenSessionIds } from "../../workspace/registration.ts";
import { discardWorkspace, registerWorkspace } from "../../workspace/workspace.ts";
import { rememberCheckout } from "../checkout-records.ts";
import { forgetSession, removeFromEngine } from "../lifecycle.ts";
import { withIdLock, withSandboxLock } from "../locks.ts";
import { lastUsedSession, readRecord, updateRecord, writeRecord } from "../records.ts";
import { engineFor } from "../state.ts";
import { ensureSandboxImage, runContainer } from "./container.ts";
import { plannedSandbox, profileFor } from "./inputs.ts";
import { requireFreeName } from "./names.ts";
import { refreshFiles } from "./refresh-files.ts";
import { type Launch, type LaunchRequest, wantsNewSession } from "./request.ts";

/** The lowest number that nothing is left of: an orphan must never be adopted. */
export async function nextSession(repo: Repo): Promise<Session> {
  const taken = new Set([...(await takenSessionIds(repo)), ...sessionsOf(repo).map(({ id }) => id)]);
  for (let number = 1; ; number++) {
    const id = `s${String(number).padStart(2, "0")}`;
    if (!taken.has(id)) return newSession(repo, id);
  }
}

/** Takes the id. From here on, a launch that is killed leaves a session that the next one finishes. */
async function claim(
  { session, input }: Sandbox,
  start: Start,
  { name, scratch, job }: LaunchRequest,
): Promise<void> {
  await registerWorkspace(session, start);
  rememberCheckout(session.repo);
  const now = isoNow();
  const harness = input.adapter?.name ?? SHELL;
  writeRecord(session, {
    repo: session.repo,
    harness,
    name,
    scratch,
    job,
    seat: input.seat,
    createdAt: now,
    usedAt: now,
    unfinished: true,
  });
}

/** The container starts while git checks the files out. */
async function populate(
  sandbox: Sandbox,
  start: Start,
  image: BuiltImage,
  reporter: Reporter,
): Promise<Launch> {
  const { engine, session, input } = sandbox;
  const enter = async () => {
    await runContainer(sandbox, image).catch(async (error) => {
      // The name is taken by what an `rm` left, when it could not reach the engine.
      tolerate(409)(error);
      await removeResources(engine, sessionLabels(session));
      await runContainer(sandbox, image);
    });
    sandbox.connection = await connect(engine, session);
  };
  const makeFiles = async () => {
    // Starting git holds this process up, so the engine gets its request first.
    await setImmediate();
    const { scratch, job, seat } = readRecord(session) ?? {};
    const isAttended = !job && !seat && !sandbox.remote;
    const settings = { ...input.profile.settings, isAttended, ...(scratch && { history: "none" as const }) };
    await fill(session, start, settings, reporter);
    killPoint("workspace-filled");
    if (isAttended && settings.history === "trunk") announceHistory(session.repo, reporter);
    await refreshFiles(sandbox, reporter);
    updateRecord(session, { unfinished: undefined });
  };
  if (sandbox.remote)
    return makeFiles().then(() => ({ sandbox, step: { action: "create" }, start, settle: async () => {} }));
  const [, , settle] = await allDone([
    enter(),
    makeFiles(),
    setImmediate().then(() => openGateway(engine, input)),
  ]);
  return { sandbox, step: { action: "create" }, start, settle };
}

/** Undoes a creation, with whatever is in its worktree. */
export async function abandon(sandbox: Sandbox): Promise<void> {
  const { engine, session } = sandbox;
  closeConnection(sandbox);
  await removeFromEngine(engine, session).catch(ignored);
  await discardWorkspace(session);
  await forgetSession(session);
}

/** Resolves when `make` has claimed its id, so that other launches wait for that and not for all of it. */
function beginMaking(
  sandbox: Sandbox,
  make: (claimed: () => void) => Promise<Launch>,
): Promise<{ done: Promise<Launch> }> {
  return new Promise((resolve, reject) => {
    const done: Promise<Launch> = withSandboxLock(sandbox.session, () =>
      make(() => resolve({ done })).catch(async (error) => {
        await abandon(sandbox);
        throw error;
      }),
    );
    done.catch(reject);
  });
}

/** Holds questions and builds back until `first` has succeeded, so that a bad `--base` costs neither. */
function afterwards(first: Promise<unknown>, reporter: Reporter): Reporter {
  return {
    ...reporter,
    confirm: (question) => first.then(() => reporter.confirm(question)),
    progress: (title, work) => first.then(() => reporter.progress(title, work)),
  };
}

/** Makes a session, unless it was to be the first and another launch has made that meanwhile. */
export async function createSession(
  request: LaunchRequest,
  adapter: Adapter | undefined,
  reporter: Reporter,
): Promise<Launch | undefined> {
  const { repo, base, pr, dirty, name, dryRun = false } = request;
  requireFreeName(repo, name);
  const starting = resolveStart(repo, { base, pr, dirty, dryRun });
  const patient = afterwards(starting, reporter);
  const drafting = async () => {
    const [engine, likely] = await allDone([engineFor(repo), nextSession(repo)]);
    const wanted = { ...request, adapter, profile: await profileFor(request, patient) };
    const draft = plannedSandbox(engine, likely, wanted);
    return { wanted, draft, image: dryRun ? undefined : await ensureSandboxImage(draft, patient) };
  };
  const [start, { wanted, draft, image }] = await allDone([starting, drafting()]);
  if (!image) return { sandbox: draft, step: { action: "create" }, start, settle: async () => {} };

  const { engine, session: likely } = draft;
  rememberEngine(engine, wanted.profile.settings.runtime);
  const making = await withIdLock(repo, async () => {
    if (!wantsNewSession(request) && lastUsedSession(repo)) return undefined;
    requireFreeName(repo, name);
    forgetRemoved(repo);
    const session = await nextSession(repo);
    const sandbox = session.id === likely.id ? draft : plannedSandbox(engine, session, wanted);
    return beginMaking(sandbox, async (claimed) => {
      await claim(sandbox, start, request);
      claimed();
      killPoint("session-claimed");
      return populate(sandbox, start, image, reporter);
    });
  });
  return making?.done;
}
