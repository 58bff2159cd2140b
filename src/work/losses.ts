import { existsSync } from "node:fs";
import { digest } from "../core/digest.ts";
import { isOmhError, messageOf } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { plural, printableLine } from "../core/text.ts";
import { kindAt } from "../core/untrusted.ts";
import { diffTrees, pathsOf } from "../git/changes.ts";
import { IF_PRESENT, listCommits } from "../git/commits.ts";
import { findLedger, isFilled } from "../git/ledger.ts";
import { readRefs, short, shortName } from "../git/refs.ts";
import { not } from "../git/transfer.ts";
import { editedCopies } from "../secrets/carry.ts";
import { readRecord } from "../session/records.ts";
import { isOnItsBranch } from "../workspace/branch.ts";
import { addedWorktrees, readHead } from "../workspace/sandbox-repo/refs.ts";
import { snapshot } from "../workspace/snapshot.ts";
import { shownFiles, survey, withFiles } from "./capture/capture.ts";
import { reading, type WorkContext } from "./capture/context.ts";
import { isGenerated, readGenerated } from "./capture/generated.ts";
import { basesOf, readAsides } from "./history.ts";

/** What only one session holds. */
export interface Losses {
  words: string[];
  /** It changes whenever any of that does, even where the words stay the same. */
  fingerprint: string;
}

const some = (names: string[]) => `${names.slice(0, 3).join(", ")}${names.length > 3 ? ", ..." : ""}`;

/** Only the user's branches as they are now count: one that held a commit yesterday may have been reset. */
async function commitsHeld({ session, scratch, ledger }: WorkContext) {
  const head = readHead(session).commit;
  const place = scratch.besideUsers(scratch.view());
  const held = [...new Set([...(await readRefs(session.repo)).values()].map(({ commit }) => commit))];
  const [unheld, agents, asides] = await Promise.all([
    listCommits(place, [head, ...not(held)]),
    listCommits(place, [head, ...not([...held, ...basesOf(ledger)])], [IF_PRESENT]),
    readAsides(session, place, ledger, [head, ...held]),
  ]);
  const isWork = new Set([...agents, ...ledger.own]);
  return { pending: unheld.filter((id) => isWork.has(id)), asides };
}

async function filesHeld(context: WorkContext) {
  const { session, scratch } = context;
  const found = await withFiles(context, await survey(context));
  const { store, staging, uncommitted } = found;
  const all = await snapshot(
    scratch,
    store,
    await shownFiles(context, found),
    uncommitted.passedOver.filter((path) => kindAt(session.worktree, path) === "file"),
  );
  const generated = readGenerated(session);
  const changes = (await diffTrees(store, found.shown, all)).filter(
    (change) => !isGenerated(generated, change),
  );
  const folders = [
    ...uncommitted.nested,
    ...uncommitted.passedOver.filter((path) => kindAt(session.worktree, path) === "folder"),
  ];
  const staged = staging.staged.filter((change) => !isGenerated(generated, change));
  const paths = [...new Set([...pathsOf(changes), ...folders, ...pathsOf(staged), ...staging.unmerged])];
  return { paths, state: [all, staged] };
}

async function workHeld(context: WorkContext): Promise<Losses> {
  const { session, secrets } = context;
  const hasFiles = existsSync(session.worktree);
  const [{ pending, asides }, edits] = await Promise.all([
    commitsHeld(context),
    hasFiles ? filesHeld(context) : undefined,
  ]);
  const files = edits?.paths.map(secrets.show) ?? [];
  const carried = hasFiles ? editedCopies(session).map(secrets.redact) : [];
  const elsewhere = asides.map(({ name }) =>
    /^\w{40,}$/.test(name) ? short(name) : secrets.redact(shortName(name)),
  );
  // Most are in the container's own file system, where omh cannot look.
  const worktrees = addedWorktrees(session).map(secrets.redact);
  const away = readRecord(session)?.away;
  const words = [
    away !== undefined &&
      `the work of ${away}, which is still in its pod (omh job cancel ${away} fetches it)`,
    pending.length > 0 && `${plural(pending.length, "commit")} not yet kept`,
    elsewhere.length > 0 && `commits or stashes off its branch: ${some(elsewhere)}`,
    files.length > 0 && `${plural(files.length, "uncommitted file")}: ${some(files)}`,
    worktrees.length > 0 && `whatever is in its other git worktrees: ${some(worktrees)}`,
    carried.length > 0 && `edits to carried files: ${some(carried)}`,
    !(await isOnItsBranch(session)) && `a worktree that has left ${session.branch}`,
  ].filter((loss) => loss !== false);
  const fingerprint =
    words.length > 0 ? digest(JSON.stringify([words, pending[0], asides, edits?.state])) : "";
  return { words: words.map(printableLine), fingerprint };
}

/** Whatever cannot be read counts as work. */
export async function findLosses(session: Session): Promise<Losses> {
  try {
    const ledger = findLedger(session);
    // No agent has run in a workspace that was never finished.
    if (ledger && !isFilled(ledger)) return { words: [], fingerprint: "" };
    return await reading(session, workHeld);
  } catch (error) {
    if (!isOmhError(error)) throw error;
    return { words: [`work that omh cannot read (${messageOf(error)})`], fingerprint: "unreadable" };
  }
}

export const lossesOf = async (session: Session): Promise<string[]> => (await findLosses(session)).words;
