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
import { resolveStart, type Start } from "../../git/start.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { newSession, sessionsOf } from "../../home/sessions.ts";
import type { Profile } from "../../profile/types.ts";
import { isAttended, isThrowaway } from "../../sandbox/plan/purpose.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { fill } from "../../workspace/fill.ts";
import { announceHistory } from "../../workspace/history/notice.ts";
import { refreshIndexSoon } from "../../workspace/racy-index.ts";
import { forgetRemoved, takenSessionIds } from "../../workspace/registration.ts";
import { discardWorkspace, registerWorkspace } from "../../workspace/workspace.ts";
import { forgetSession } from "../lifecycle.ts";
import { withIdLock, withSandboxLock } from "../locks.ts";
import { lastUsedSession, updateRecord, writeRecord } from "../records.ts";
import { backendFor, plannedSandbox, trustedProfile } from "./inputs.ts";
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
async function claim({ session, input }: Sandbox, start: Start, name: string | undefined): Promise<void> {
  await registerWorkspace(session, start);
  const now = isoNow();
  const { purpose } = input;
  const harness = input.adapter?.name ?? SHELL;
  writeRecord(session, {
    harness,
    name,
    scratch: isThrowaway(purpose) || undefined,
    job: "job" in purpose ? purpose.job : undefined,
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
  const { backend, session, input } = sandbox;
  const enter = async () => {
    await backend.create(sandbox, image).catch(async (error) => {
      // The name is taken by what an `rm` left, when it could not reach the engine.
      tolerate(409)(error);
      await removeResources(backend.engine, sessionLabels(session));
      await backend.create(sandbox, image);
    });
    if (!backend.isRemote) sandbox.keepSpare(await sandbox.connect());
  };
  const makeFiles = async () => {
    // Starting git holds this process up, so the engine gets its request first.
    await setImmediate();
    const settings = {
      ...input.profile.settings,
      isAttended: isAttended(input.purpose),
      isOnShare: input.machine.inVirtualMachine && !backend.isRemote,
    };
    await fill(session, start, settings, reporter);
    killPoint("workspace-filled");
    if (settings.isAttended && settings.history === "trunk") announceHistory(session.repo, reporter);
    if (settings.isAttended) refreshIndexSoon(session);
    await refreshFiles(sandbox, reporter);
    updateRecord(session, { unfinished: undefined });
  };
  const [, , startGateway] = await allDone([
    enter(),
    makeFiles(),
    setImmediate().then(() => backend.grantNetwork(sandbox)),
  ]);
  sandbox.defer(startGateway, reporter);
  return { sandbox, step: { action: "create" }, start };
}

/** Undoes a creation, with whatever is in its worktree. */
export async function abandon(sandbox: Sandbox): Promise<void> {
  const { backend, session } = sandbox;
  sandbox.keepSpare(undefined);
  await backend.discard(session).catch(ignored);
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

/** The sandbox of the session that the request would most likely get, and what that was planned from. */
async function draftFor(
  request: LaunchRequest,
  adapter: Adapter | undefined,
  profileOf: () => Promise<Profile>,
) {
  const [backend, likely] = await allDone([backendFor(request), nextSession(request.repo)]);
  const wanted = { ...request, adapter, profile: await profileOf() };
  return { wanted, draft: plannedSandbox(backend, likely, wanted) };
}

export async function planSession(
  request: LaunchRequest,
  adapter: Adapter | undefined,
  reporter: Reporter,
): Promise<Launch> {
  const { repo, base, pr, dirty, name } = request;
  requireFreeName(repo, name);
  const start = await resolveStart(repo, { base, pr, dirty, dryRun: true });
  const { draft } = await draftFor(request, adapter, () => trustedProfile(repo, reporter, true));
  return { sandbox: draft, step: { action: "create" }, start };
}

/** Makes a session, unless it was to be the first and another launch has made that meanwhile. */
export async function createSession(
  request: LaunchRequest,
  adapter: Adapter | undefined,
  reporter: Reporter,
): Promise<Launch | undefined> {
  const { repo, base, pr, dirty, name } = request;
  requireFreeName(repo, name);
  const starting = resolveStart(repo, { base, pr, dirty, dryRun: false });
  const patient = afterwards(starting, reporter);
  const drafting = async () => {
    const { wanted, draft } = await draftFor(request, adapter, () => trustedProfile(repo, patient));
    return { wanted, draft, image: await draft.backend.ensureImage(draft, patient) };
  };
  const [start, { wanted, draft, image }] = await allDone([starting, drafting()]);

  const { backend, session: likely } = draft;
  rememberEngine(backend.engine, wanted.profile.settings.runtime);
  const making = await withIdLock(repo, async () => {
    if (!wantsNewSession(request) && lastUsedSession(repo)) return undefined;
    requireFreeName(repo, name);
    forgetRemoved(repo);
    const session = await nextSession(repo);
    const sandbox = session.id === likely.id ? draft : plannedSandbox(backend, session, wanted);
    return beginMaking(sandbox, async (claimed) => {
      await claim(sandbox, start, name);
      claimed();
      killPoint("session-claimed");
      return populate(sandbox, start, image, reporter);
    });
  });
  return making?.done;
}
