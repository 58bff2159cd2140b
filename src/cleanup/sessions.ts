import { existsSync } from "node:fs";
import { dateNow } from "../core/context.ts";
import { OmhError, unlessThrown } from "../core/errors.ts";
import { removeTree } from "../core/remove.ts";
import type { Session } from "../core/session.ts";
import { reasonOf } from "../engine/errors.ts";
import { isReplaced } from "../home/sessions.ts";
import { removeFromEngine } from "../sandbox/docker/remove.ts";
import { forgetSession } from "../session/lifecycle.ts";
import { withIdLock, withSandboxLock } from "../session/locks.ts";
import { readRecord } from "../session/records.ts";
import { liveHarnesses } from "../session/state.ts";
import { unregister } from "../workspace/registration.ts";
import { discardWorkspace } from "../workspace/workspace.ts";
import type { Checkout } from "./checkouts.ts";
import type { EngineResource, EngineResources } from "./engine-resources.ts";
import { bytesOnDisk, type Finding, inUse, type Judgement, removable } from "./finding.ts";
import { judgeJobSession, removeJobSession } from "./job-sessions.ts";
import { signOfLife } from "./reaper.ts";
import { strandedWork } from "./stranded-work.ts";

/** A check or a login is over long before this, unless somebody is still connected to it. */
const SCRATCH_LIFE_MS = 30 * 60_000;

const foldersOf = ({ worktree, sandboxRepo, run }: Session) => [worktree, sandboxRepo, run];

async function judge(
  session: Session,
  checkout: Checkout,
  busy: () => Promise<string | undefined>,
): Promise<Judgement> {
  if (checkout.state === "unreadable") return { disposition: "unreadable", reason: checkout.reason };
  const record = readRecord(session);
  if (!record) {
    if (![session.worktree, session.sandboxRepo].some(existsSync))
      return removable("left by a session that was removed");
    return { disposition: "unattributed", reason: `it has no record; see ${session.worktree}` };
  }
  if (checkout.state === "live" && !record.scratch)
    return record.job ? judgeJobSession(session, record.job) : inUse(checkout.reason);
  if (record.scratch && dateNow() - Date.parse(record.createdAt) < SCRATCH_LIFE_MS) {
    return inUse("a check or a login may still be running");
  }
  const sign = await busy();
  if (sign) return inUse(sign);
  if (record.scratch) return removable("left by a check or a login that was killed");
  if (checkout.state !== "gone") return { disposition: "unattributed", reason: checkout.reason };
  const work = await strandedWork(session);
  if (!work) return removable(checkout.reason);
  return { disposition: "holding work", reason: `${checkout.reason}, and ${session.worktree} has ${work}` };
}

/** A session with all that is its own: containers, volumes, worktree, repository and staging. */
export async function sessionFinding(
  session: Session,
  checkout: Checkout,
  { engine }: EngineResources,
  held: EngineResource[],
): Promise<Finding> {
  const isUp = held.some(({ name, running }) => name === session.container && running);
  const busy = async () => {
    const live = isUp ? await liveHarnesses(session) : [];
    if (live.length > 0) return `${live.join(" and ")} is running there`;
    return isUp ? signOfLife(engine, session.container, 0) : undefined;
  };
  const decide = () =>
    judge(session, checkout, busy).catch(
      (error): Judgement => ({ disposition: "unreadable", reason: reasonOf(error) }),
    );
  const judgement = await decide();

  const remove = async () => {
    // A launch may have taken the id since, or an agent written more.
    if ((await decide()).disposition !== judgement.disposition) {
      throw new OmhError("busy", "it has changed since it was looked at", {
        remedy: "Run the command again.",
      });
    }
    if (!isReplaced(session)) await removeFromEngine(engine, session);
    // Not through the trash: what prune reports as removed has gone.
    for (const path of foldersOf(session)) await removeTree(path);
    if (checkout.state === "live" && readRecord(session)?.scratch) await discardWorkspace(session);
    else if (checkout.state === "live") unregister(session);
    await removeTree(session.ledger);
    await forgetSession(session);
  };
  const [onDisk, inEngine] = await Promise.all([
    bytesOnDisk([...foldersOf(session), session.ledger]),
    Promise.all(held.map(({ bytes }) => bytes())),
  ]);
  return {
    ...{ kind: "session", name: session.container, ...judgement },
    bytes:
      onDisk === undefined ? undefined : inEngine.reduce<number>((sum, bytes = 0) => sum + bytes, onDisk),
    remove() {
      const { job, scratch } = (checkout.state === "live" && unlessThrown(() => readRecord(session))) || {};
      if (job && !scratch) return removeJobSession(session, job);
      return withIdLock(session.repo, () =>
        isReplaced(session) ? remove() : withSandboxLock(session, remove),
      );
    },
  };
}
