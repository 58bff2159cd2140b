import { setImmediate } from "node:timers/promises";
import { OmhError } from "../../core/errors.ts";
import { allDone } from "../../core/settled.ts";
import { branchCommit, branchMoved } from "../branch.ts";
import { type Change, type Edit, idOf, isGitlink, isRegular } from "../changes.ts";
import type { GitConfig } from "../config.ts";
import { Filters } from "../filters.ts";
import type { Mirrored } from "../ledger.ts";
import { withReader } from "../object-reader.ts";
import { PackWriter } from "../pack.ts";
import { listed } from "../raw.ts";
import { scan } from "../secrets/scan.ts";
import type { Secrets } from "../secrets/secrets.ts";
import { takeFilesInstead } from "../shadow.ts";
import { Tree } from "../tree.ts";
import type { Author } from "./identity.ts";
import { Quarantine } from "./quarantine.ts";
import { isUnsafePath, nestedRepositories, newlyMarked, pathList, secretsFound } from "./refusals.ts";
import type { Replay, Step } from "./replay.ts";

export interface Landing {
  config: GitConfig;
  secrets: Secrets;
  allowConflicts?: boolean | undefined;
}

/** A replay whose objects have passed every check, and still wait in quarantine. */
export interface Passed {
  replay: Replay;
  quarantine: Quarantine;
  filters: Filters;
}

/** The session's lock is renewed only when the event loop gets a turn. */
const breathe = () => setImmediate();

/** A step's own edits: not those that come from trunk, nor the submodules' files, which are only for show. */
function ownEdits(replay: Replay, { edits, trunk }: Step): Edit[] {
  const isOwn = (path: string) => !trunk?.stored.has(path) && !replay.isInSubmodule(path);
  return [...edits].flatMap(([path, after]) => (isOwn(path) ? { path, after } : []));
}

async function netChanges(replay: Replay, paths: Iterable<string>): Promise<Change[]> {
  const changes: Change[] = [];
  for (const path of paths)
    changes.push({ path, before: await replay.root.get(path), after: await replay.tree.get(path) });
  return changes.filter(({ before, after }) => before !== after);
}

/** Brings a replay's blobs into quarantine, and refuses whatever must not land. */
export async function inspect(replay: Replay, { config, secrets, allowConflicts }: Landing): Promise<Passed> {
  const { ledger, steps } = replay;
  const { scratch, store } = replay.bench;
  const { session } = scratch;
  const additions = steps.map((step) => ({
    ...step,
    files: ownEdits(replay, step).flatMap(({ path, after }) => (after ? { path, entry: after } : [])),
  }));
  const files = additions.flatMap((addition) => addition.files);
  const paths = (some: typeof files) => [...new Set(some.map(({ path }) => path))];
  const refuseAny = (found: string[], message: string, remedy: string) => {
    if (found.length > 0) throw new OmhError(message, { evidence: pathList(secrets, found), remedy });
  };

  const gitlinks = paths(files.filter(({ entry }) => isGitlink(entry)));
  if (gitlinks.length > 0) throw nestedRepositories(session, secrets, gitlinks);
  refuseAny(
    paths(files).filter(isUnsafePath),
    "a commit has a path that git would not check out",
    `Instead, ${takeFilesInstead(session)}`,
  );

  const base = await Tree.ofCommit(replay.reader, ledger.base.commit);
  const filters = await Filters.of(
    scratch,
    config,
    (path) => base.get(path),
    paths(files.filter(({ entry }) => isRegular(entry))),
  );
  const lacking = [...filters.names].filter(([, name]) => !filters.isInstalled(name));
  refuseAny(
    lacking.map(([path]) => path),
    `these files need the git filter ${lacking[0]?.[1]}, which is not set up here`,
    "Set it up in your checkout (git lfs install, git-crypt unlock or the like), then run the command again.",
  );

  const quarantine = new Quarantine(scratch);
  const idsOf = (isFiltered: boolean) => [
    ...new Set(
      files
        .filter((file) => filters.applyTo(file.path, file.entry) === isFiltered)
        .map(({ entry }) => idOf(entry)),
    ),
  ];
  const sizes = await quarantine.admit(store, idsOf(false), idsOf(true));
  await withReader(quarantine.plain, async (reader) => {
    const hits = await scan({ place: quarantine.plain, reader }, secrets, ledger.base, additions);
    const ofHistory = new Set(steps.filter(({ sources }) => sources.length > 0).map(({ label }) => label));
    const isHistory = hits.some(({ label }) => ofHistory.has(label));
    if (hits.length > 0) throw secretsFound(session, secrets, hits, isHistory);
    refuseAny(
      allowConflicts ? [] : await newlyMarked(reader, await netChanges(replay, paths(files)), sizes),
      "these files still have conflict markers",
      "Have the agent resolve them. If they are meant to be there, add --allow-conflicts.",
    );
  });
  return { replay, quarantine, filters };
}

/** In a sparse checkout, a new file may be where the branch has one that the agent never saw. */
async function requireNothingHidden(replay: Replay, step: Step, stored: Tree, edits: Edit[]): Promise<void> {
  const shown = replay.treeOf(step.parents[0]);
  for (const { path } of edits.filter(({ after }) => after)) {
    for (const other of [path, ...(await stored.inTheWayOf(path))]) {
      if (!(await stored.get(other)) || (await shown.get(other)) || step.trunk?.stored.has(other)) continue;
      throw new OmhError(`${step.label} would replace a file that the session was not shown`, {
        evidence: listed([other]),
        remedy: `Have the agent move its own out of the way, then ${takeFilesInstead(replay.bench.scratch.session)}`,
      });
    }
  }
}

/** The id of each step's tree as the branch will store it. Undefined is the commit that the replay starts on. */
async function writeTrees({ replay, quarantine, filters }: Passed, pack: PackWriter) {
  const trees = new Map<Step | undefined, Tree>([
    [undefined, await Tree.ofCommit(replay.reader, replay.start.commit)],
  ]);
  const ids = new Map([...trees].map(([step, tree]) => [step, tree.write(pack)]));
  const lastChildren = new Map(replay.steps.map((step) => [step.parents[0], step]));
  for (const step of replay.steps) {
    const edits = ownEdits(replay, step);
    const onto = trees.get(step.parents[0]) as Tree;
    if (lastChildren.get(step.parents[0]) === step) trees.delete(step.parents[0]);
    if (replay.ledger.isProjected) await requireNothingHidden(replay, step, onto, edits);
    for (const edit of edits) {
      if (edit.after && filters.applyTo(edit.path, edit.after)) {
        edit.after = await filters.clean(quarantine.plain, quarantine.incoming, edit.path, edit.after);
      }
    }
    const fromTrunk = [...(step.trunk?.stored ?? [])].map(([path, after]) => ({ path, after }));
    const tree = await onto.with([...edits, ...fromTrunk]);
    trees.set(step, tree);
    ids.set(step, tree.write(pack));
    await breathe();
  }
  return ids;
}

/** Makes the commits and lets all their objects into the user's repository. It moves no ref. */
export async function writeCommits(
  passed: Passed,
  author: Author,
): Promise<{ tip: Mirrored; commits: Map<Step, string> }> {
  const { replay, quarantine } = passed;
  const { start, ledger, head } = replay;
  const { session } = replay.bench.scratch;
  const pack = new PackWriter(start.commit);
  // All trees come first, or signing would need a pack for each commit.
  const trees = await writeTrees(passed, pack);
  const commits = new Map<Step, string>();
  const commitOf = (step: Step | undefined) => (step ? (commits.get(step) as string) : start.commit);
  for (const step of replay.steps) {
    const parents = [...step.parents.map(commitOf), ...(step.trunk ? [step.trunk.owed.to.commit] : [])];
    const commit = { ...step, tree: trees.get(step) as string, parents };
    commits.set(step, await author.commit(pack, quarantine.incoming, commit));
    await breathe();
  }
  const plainPack = new PackWriter(start.commit);
  const tip = { commit: commitOf(head), tree: replay.tree.write(plainPack) };
  const [now] = await allDone([
    branchCommit(session),
    pack.flush(quarantine.incoming),
    tip.tree !== trees.get(head) && plainPack.flush(quarantine.plain),
  ]);
  if (now !== ledger.tip.commit) throw branchMoved(session);
  quarantine.release();
  return { tip, commits };
}
