import type { Reporter } from "../core/reporter.ts";
import { writePlaceholder } from "../git/objects.ts";
import type { ObjectStore } from "../git/scratch.ts";
import type { Survey } from "./capture/capture.ts";
import type { WorkContext } from "./capture/context.ts";
import { asDamage } from "./capture/damage.ts";
import {
  requireAllCanLand,
  requireNoneStranded,
  requireOnBranch,
  requireRelated,
  requireResolved,
} from "./guards.ts";
import { type Dropped, findDropped, NONE_DROPPED } from "./harvest/dropped.ts";
import { type History, readHistory } from "./history.ts";

/** The sandbox's commits, and those of the branch that it lacks. */
export interface Comparison {
  /** It has the objects of both. */
  place: ObjectStore;
  history: History;
  dropped: Dropped;
}

export async function compare(
  { session, scratch, ledger, branch }: WorkContext,
  found: Survey,
): Promise<Comparison> {
  const { store, head, merging, tree } = found;
  const place = scratch.besideUsers(store);
  try {
    const history = await readHistory(place, ledger, branch, head.commit);
    const isAhead = head.commit === branch || history.commits.some(({ parents }) => parents.includes(branch));
    // An unfinished merge may be bringing in the branch itself.
    const top =
      merging.length > 0 ? writePlaceholder(place.objects, tree, head.commit, ...merging) : head.commit;
    return {
      place,
      history,
      dropped: isAhead ? NONE_DROPPED : await findDropped(place, ledger, branch, top),
    };
  } catch (error) {
    return asDamage(session, error);
  }
}

/** All that `commit --keep` asks of the sandbox's state, before it looks at what the commits hold. */
export async function requireKeepable(
  context: WorkContext,
  found: Survey,
  { place, history }: Comparison,
  { skipSubmodules }: { skipSubmodules?: boolean },
  reporter: Reporter,
): Promise<void> {
  requireResolved(context, found);
  requireOnBranch(context.session, found.head);
  requireRelated(context.session, history, found.head);
  await requireNoneStranded(context, place, [found.head.commit, ...found.merging], reporter);
  await requireAllCanLand(context, found, skipSubmodules);
}
