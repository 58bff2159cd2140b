import { OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import { diffTrees } from "../../git/changes.ts";
import { pathsLacking } from "../../git/file-merge.ts";
import { inSandbox, nestedRepositories, pathList } from "../../git/harvest/refusals.ts";
import { type History, reachedBy, readAsides } from "../../git/history.ts";
import type { Sync } from "../../git/ledger.ts";
import { heldBy, lostSyncs, syncsOf } from "../../git/lost-syncs.ts";
import { rawOf, underAny } from "../../git/raw.ts";
import { short } from "../../git/refs.ts";
import { trackedEntries } from "../../git/secrets/carry.ts";
import { normalEntry } from "../../git/secrets/originals.ts";
import { takeFilesInstead } from "../../git/shadow.ts";
import { readWork } from "../../git/work-state.ts";
import type { Capture, Survey } from "./capture.ts";
import type { WorkContext } from "./context.ts";

/** The raw paths that `carry_in` lists although they are tracked. Landing changes to them takes a decision. */
export function requireCarriedSkipped({ secrets, settings }: WorkContext, skipCarried = false): string[] {
  const listed = settings.carry_in.map(normalEntry);
  const tracked = trackedEntries(secrets.carried).filter((entry) => listed.includes(entry));
  if (tracked.length === 0 || skipCarried) return tracked.map(rawOf);
  throw new OmhError(`carry_in lists ${tracked.join(", ")} as secret, but the repository tracks it`, {
    remedy: "To land everything but changes to it, add --skip-carried.\nOr take it off the list: omh repo",
  });
}

/** Refuses files that the branch cannot take, so that they are never dropped in silence. */
export async function requireAllCanLand(
  { session, ledger, secrets }: WorkContext,
  { store, files, edits }: Capture<unknown>,
  skipSubmodules = false,
): Promise<void> {
  if (edits.nested.length > 0) throw nestedRepositories(session, secrets, edits.nested);
  if (skipSubmodules || ledger.submodules.length === 0) return;
  const changedSince = async (tree: string) =>
    (await diffTrees(store, tree, files)).map(({ path }) => path).filter(underAny(ledger.submodules));
  const sinceBase = new Set(await changedSince(ledger.base.tree));
  const edited = (await changedSince(ledger.tip.tree)).filter((path) => sinceBase.has(path));
  if (edited.length === 0) return;
  throw new OmhError(
    `${session.id} has changes inside a submodule, which this repository's commits cannot hold`,
    {
      evidence: pathList(secrets, edited),
      remedy: `See them, to apply in the submodule yourself: omh ${session.id} diff -p\nTo land the rest and leave them in the session, add --skip-submodules.`,
    },
  );
}

/** Refuses files that would reverse a sync's changes by accident. Returns the syncs for the ledger. */
export async function requireSyncsHeld(
  { session, scratch, ledger, secrets }: WorkContext,
  { store, history, files }: Capture<History | undefined>,
  reporter: Reporter,
): Promise<Sync[]> {
  const lost = lostSyncs(ledger, history);
  for (const sync of lost) {
    const paths = await pathsLacking(scratch, store, files, sync);
    if (paths.length === 0) continue;
    const evidence = pathList(secrets, paths);
    if (history) {
      throw new OmhError(
        `the agent went back to before a sync, so these files would undo changes of ${sync.name}`,
        {
          evidence,
          remedy: `The branch is untouched. Merge them in again first: omh ${session.id} sync`,
        },
      );
    }
    // No sync can run without the sandbox's repository, and this is the last way to get the files out.
    reporter.warn(
      `check that these files are meant to differ from what ${sync.name} made of them:\n${evidence}`,
    );
  }
  const markers = lost.flatMap((sync) => sync.markers);
  return history?.tree === files ? heldBy(history.head, markers, syncsOf(ledger)) : syncsOf(ledger);
}

/** Only a history that still reaches all that was handed over says which commits are new. */
export function requireHandovers({ session, ledger }: WorkContext, history: History): void {
  const reached = reachedBy(history);
  const lost = ledger.handovers?.findLast((id) => !reached.has(id));
  if (ledger.handovers && !lost) return;
  const why = lost
    ? `the sandbox's history no longer reaches ${short(lost)}, which the branch has already`
    : "the sandbox's repository could not be read at the last commit -m";
  throw new OmhError(`${why}, so omh cannot tell which commits are new`, {
    remedy: `The branch is untouched. To start afresh from here, ${takeFilesInstead(session)}`,
  });
}

export async function requireNoneStranded(
  context: WorkContext,
  { store, history }: Survey,
  reporter: Reporter,
): Promise<void> {
  const { session, ledger, secrets } = context;
  const asides = await readAsides(session, store, ledger, history.head);
  const stranded = asides.find(({ isStranded }) => isStranded)?.commit;
  if (stranded) {
    throw new OmhError(
      `the sandbox of ${session.id} has commits that no branch reaches, such as ${short(stranded)}`,
      {
        remedy: [
          `To land them too: ${inSandbox(session, `git merge --no-edit ${short(stranded)}`)}`,
          `To leave them in the sandbox: ${inSandbox(session, `git branch aside-${short(stranded)} ${short(stranded)}`)}`,
        ].join("\n"),
      },
    );
  }
  if (asides.length === 0) return;
  const names = asides.map(({ name }) => name.replace(/^refs\/\w+\//, "")).slice(0, 10);
  reporter.warn(
    secrets.redact(`only the sandbox's current branch lands; it has other commits in ${names.join(", ")}`),
  );
}

/** Pushing and merging take the branch, so they say what is not on it yet. */
export async function requireLandedWork(
  { session, ledger }: WorkContext,
  verb: string,
  reporter: Reporter,
): Promise<void> {
  const land = `omh ${session.id} commit --keep`;
  if (!ledger.hasLanded) {
    throw new OmhError(`nothing has landed on ${session.branch}, so there is nothing to ${verb}`, {
      remedy: `Land the work first: ${land}`,
    });
  }
  const { state, reason } = await readWork(session);
  if (state === "uncommitted")
    reporter.warn(
      `${session.id} has work that is not on its branch, and so is left out. To land it: ${land}`,
    );
  if (state === "unknown") reporter.warn(`${session.id} may have work that is not on its branch: ${reason}`);
}
