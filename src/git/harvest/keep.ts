import type { Change } from "../changes.ts";
import { ancestry, type ChangesOf, type History, type Numbered, readChanges } from "../history.ts";
import { short } from "../refs.ts";
import type { Draft, Replay, Step } from "./replay.ts";

export const CHECKPOINT = "Work in progress before a sync";
const SWEEP = { label: "the uncommitted files", message: "Work in progress\n" };

export interface Pick {
  commit: Numbered;
  /** Raw. It replaces the commit's own, or for one that melds, that of the commit it joins. */
  message?: string;
  melds?: boolean;
}

interface Plan {
  picks: Pick[];
  changesOf: ChangesOf;
  /** Whether a conflict can only be with the session's own earlier work, which the commit then replaces. */
  isLenient: boolean;
}

const labelOf = ({ number, id }: Numbered): string => `commit ${number} (${short(id)})`;

function draftOf({ commit, message }: Pick): Draft {
  return {
    label: labelOf(commit),
    message: message ?? commit.message,
    date: commit.date,
    sources: [commit.id],
  };
}

/** A commit that only repeats what `commit -m` or a sweep has taken is not worth a second one. */
function isRepeat(replay: Replay, { message }: Numbered, changes: Change[], step: Step): boolean {
  if (step.edits.size > 0 || step.parents.length > 1 || changes.length === 0) return false;
  return message === `${CHECKPOINT}\n` || changes.every(({ path }) => replay.squashed.has(path));
}

function descendsFrom(step: Step | undefined, ancestor: Step | undefined): boolean {
  if (!ancestor) return true;
  const reached = new Set([step]);
  for (const each of reached) {
    if (each && each.order > ancestor.order) for (const parent of each.parents) reached.add(parent);
  }
  return reached.has(ancestor);
}

/** Replays all that leads up to `last` with its merges, each commit on what its parents became. */
async function replayGraph(
  replay: Replay,
  leading: Numbered[],
  last: string,
  { picks, changesOf, isLenient }: Plan,
) {
  const wanted = new Map(picks.map((pick) => [pick.commit.id, pick]));
  const became = new Map<string | undefined, Step | undefined>();
  const children = new Map<string | undefined, number>();
  for (const id of leading.flatMap(({ parents }) => parents)) children.set(id, (children.get(id) ?? 0) + 1);
  for (const commit of leading) {
    const [first, ...others] = commit.parents.map((parent) => became.get(parent));
    const pick = wanted.get(commit.id);
    const owed = replay.ledger.owed.find(({ marker }) => marker === commit.id);
    became.set(commit.id, first);
    if (owed) {
      became.set(
        commit.id,
        await replay.mergeTrunk(owed, first, replay.preferSandbox("the sync"), changesOf(commit)),
      );
    }
    if (!pick) continue;
    const draft = draftOf(pick);
    const parents = [first, ...new Set(others.filter((other) => !descendsFrom(first, other)))];
    const settle = (isLenient ? replay.preferSandbox : replay.refuse)(draft.label);
    const step = await replay.draft(draft, parents, changesOf(commit), settle);
    if (isRepeat(replay, commit, changesOf(commit), step)) continue;
    became.set(commit.id, replay.push(step));
    const [parent] = commit.parents;
    if (first && first.sources[0] === parent && children.get(parent) === 1) replay.letGo(first);
  }
  replay.head = became.get(last);
}

async function replayLine(replay: Replay, { picks, changesOf, isLenient }: Plan): Promise<void> {
  for (const pick of picks) {
    const draft = draftOf(pick);
    const settle = (isLenient ? replay.preferSandbox : replay.refuse)(draft.label);
    const step = await replay.draft(draft, [replay.head], changesOf(pick.commit), settle);
    if (pick.melds && replay.head) {
      replay.meld(step);
      replay.head.message = pick.message ?? replay.head.message;
    } else if (!isRepeat(replay, pick.commit, changesOf(pick.commit), step)) replay.push(step);
  }
}

/** Merges what the syncs left to merge. Where that conflicts, the agent's files have the answer. */
export async function mergeOwed(replay: Replay, files: string): Promise<void> {
  const owing = replay.ledger.owed.filter((owed) => !replay.steps.some(({ trunk }) => trunk?.owed === owed));
  if (owing.length === 0) return;
  const resolved = new Map((await replay.changesTo(files)).map(({ path, after }) => [path, after]));
  for (const owed of owing) {
    const { tree } = replay;
    await replay.mergeTrunk(owed, replay.head, (path) =>
      resolved.has(path) ? resolved.get(path) : tree.get(path),
    );
  }
}

/** Ends on exactly the worktree's files, whatever was landed before and in whatever order. */
async function sweep(replay: Replay, files: string, uncommitted: ReadonlySet<string>): Promise<void> {
  await mergeOwed(replay, files);
  const changes = await replay.changesTo(files);
  const replayed = new Set(replay.steps.flatMap(({ edits }) => [...edits.keys()]));
  const isCommitted = ({ path }: { path: string }) => replayed.has(path) && !uncommitted.has(path);
  const draft = (some: typeof changes) =>
    replay.draft({ ...SWEEP, sources: [] }, [replay.head], some, replay.preferSandbox(SWEEP.label));
  if (replay.head) replay.meld(await draft(changes.filter(isCommitted)));
  const rest = await draft(changes.filter((change) => !isCommitted(change)));
  if (rest.edits.size > 0) replay.push(rest);
  replay.caughtUp(changes);
}

/** Replays the picks, and with `leftovers`, which goes with taking every commit, sweeps up the rest. */
export async function replayPicks(
  replay: Replay,
  history: History,
  picks: Pick[],
  leftovers: { files: string; uncommitted: ReadonlySet<string> } | undefined,
): Promise<void> {
  const last = leftovers ? history.head : (picks.at(-1)?.commit.id ?? history.head);
  const reached = ancestry(history.commits, [last]);
  const due = history.pending.filter(({ id }) => reached.has(id));
  const skipsNothing = due.length === picks.length && due.every((commit, at) => commit === picks[at]?.commit);
  const isOvertaken = history.commits.some(({ id, landedAs }) => landedAs && !reached.has(id));
  const leading = history.commits.filter(({ id }) => reached.has(id));
  const owed = leading.filter(({ id }) => replay.ledger.owed.some(({ marker }) => marker === id));
  const changesOf = await readChanges(replay.bench.store, [...picks.map(({ commit }) => commit), ...owed]);
  const plan = { picks, changesOf, isLenient: skipsNothing && !isOvertaken };
  if (skipsNothing && !picks.some(({ melds }) => melds)) await replayGraph(replay, leading, last, plan);
  else await replayLine(replay, plan);
  if (leftovers) await sweep(replay, leftovers.files, leftovers.uncommitted);
}
