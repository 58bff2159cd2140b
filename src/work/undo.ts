import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { plural } from "../core/text.ts";
import { kindAt } from "../core/untrusted.ts";
import { diffTrees } from "../git/changes.ts";
import { IF_PRESENT, listCommits } from "../git/commits.ts";
import { short } from "../git/refs.ts";
import { missingFrom, not } from "../git/transfer.ts";
import { call } from "../sandbox/call.ts";
import { guestOf } from "../sandbox/run.ts";
import { requireHere } from "../session/away.ts";
import { startSandbox } from "../session/launch/launch.ts";
import { inSandbox } from "../workspace/sandbox-repo/refs.ts";
import { readTurns } from "../workspace/sandbox-repo/turns.ts";
import { type Survey, survey, withFiles } from "./capture/capture.ts";
import { changing, type WorkContext } from "./capture/context.ts";
import { basesOf } from "./history.ts";
import { requireNoTurn } from "./turn.ts";

export interface Undoing {
  id: string;
  /** `~2`, or `the start`. */
  to: string;
  files: string[];
}

export function noSuchTurn({ id }: Session, back: number, count: number): never {
  const message =
    count === 0
      ? `${id} has no snapshots yet`
      : `there is no ~${back}: ${id} has ${plural(count, "snapshot")}`;
  throw new OmhError("nothing_to_do", message, {
    remedy: `One is taken when a turn that changed files ends. See them: omh ${id} log --turns`,
  });
}

/** Whether the sandbox has gained anybody else's commits since it was on `earlier`. If that has gone, it may have. */
async function hasMergedSince(
  { scratch, ledger }: WorkContext,
  { store, head }: Survey,
  earlier: string | undefined,
) {
  if (earlier === head.commit) return false;
  const place = scratch.besideUsers(store);
  if (!earlier || (await missingFrom(place, [earlier])).length > 0) return true;
  const range = [head.commit, `^${earlier}`];
  const [gained, agents] = await Promise.all([
    listCommits(place, range),
    listCommits(place, [...range, ...not([...basesOf(ledger), ...ledger.foreign])], [IF_PRESENT]),
  ]);
  const own = new Set([...agents, ...ledger.own]);
  return gained.some((id) => !own.has(id));
}

/**
 * Puts the files back as a snapshot has them; by default, the last one that differs from them. Commits stay.
 * The sandbox does the writing, so a forged snapshot can reach nothing that the agent could not.
 */
export function undo(
  session: Session,
  wanted: number | undefined,
  dryRun: boolean,
  reporter: Reporter,
): Promise<Undoing> {
  return changing(session, async (context) => {
    requireHere(session);
    const { secrets } = context;
    await requireNoTurn(session, `omh ${session.id} down`);
    const found = await withFiles(context, await survey(context));
    const { store, files, operation } = found;
    if (operation) {
      throw new OmhError(
        "unresolved",
        `the sandbox of ${session.id} is in the middle of a ${operation}, whose changes undo would take out`,
        {
          remedy: `Have the agent finish it, or go back: ${inSandbox(session, `git ${operation} --abort`)}`,
        },
      );
    }
    const turns = await readTurns(session, store);
    const back = wanted ?? (turns[0]?.tree === files ? 1 : 0);
    const start = back === turns.length && { id: turns.at(-1)?.parents[0], base: context.ledger.bases[0] };
    const { id, base } = turns[back] ?? (start || {});
    if (!id) return noSuchTurn(session, back, turns.length);
    const to = start ? "the start" : `~${back}`;
    if (await hasMergedSince(context, found, base)) {
      throw new OmhError(
        "would_lose_work",
        `${to} is from before the last sync, and going back to it would undo the changes that came with that too`,
        {
          remedy: `Bring back single files: ${inSandbox(session, `git restore --source ${short(id)} -- <path>`)}`,
        },
      );
    }
    let changes = await diffTrees(store, files, id);
    if (!dryRun && changes.length > 0) {
      const failure = (stderr: string) =>
        new OmhError("sandbox_failed", "the sandbox could not put the files back", {
          evidence: secrets.redact(stderr),
          remedy: `Put right what git reports there: omh ${session.id} shell`,
        });
      const guest = guestOf(await startSandbox(session, reporter));
      const subject = `Undo to ${start ? to : short(id)}`;
      await call(guest, "restoreSnapshot", { commit: id, subject }, { failure });
      // A file that the snapshot's own rules ignore has stayed.
      changes = changes.filter(({ path, after }) => after || kindAt(session.worktree, path) !== "file");
    }
    return { id: session.id, to, files: changes.map(({ path }) => secrets.show(path)) };
  });
}
