import { statSync } from "node:fs";
import { join } from "node:path";
import { ignored } from "../../core/debug.ts";
import { digest } from "../../core/digest.ts";
import { codeOf } from "../../core/errors.ts";
import { listNames, readText, removeFile } from "../../core/files.ts";
import type { Repo } from "../../core/session.ts";
import { jsonStore } from "../../core/store.ts";
import { listCommits } from "../../git/commits.ts";
import { usersObjects } from "../../git/layout.ts";
import { GitError } from "../../git/run.ts";
import type { Scratch } from "../../git/scratch.ts";
import { not, packInto, shareFiles } from "../../git/transfer.ts";
import { inHome } from "../../home/layout.ts";

/**
 * Packs of a checkout's history, which its sessions share through hard links. A session gets a pack only if all of
 * that pack is history that it may see, so no other branch and no commit that was since rewritten comes with it.
 */

interface Pack {
  name: string;
  /** It holds what this commit reaches, less what the packs that it needs hold. */
  tip: string;
  needs: string[];
  /** Where its history ends: at the tip itself, or where the user's clone did. */
  depth: string;
}

const ONE_COMMIT = "one commit";
/** Each pack slows git a little, so past this many the small ones are made again as one. */
const MOST_PACKS = 16;

const descriptions = jsonStore<Pack>(1);

export const poolOf = (repo: Repo, ...path: string[]): string => inHome.history(repo.key, ...path);
const filesOf = (name: string) => [`pack/${name}.pack`, `pack/${name}.idx`];
const depthOf = ({ commonDir }: Repo) => digest(readText(join(commonDir, "shallow")) ?? "");

function readPool(repo: Repo): Pack[] {
  return listNames(poolOf(repo))
    .filter((file) => /^pack-\w+\.json$/.test(file))
    .flatMap((file) => descriptions.read(poolOf(repo, file)) ?? []);
}

/** Each after those that it needs, and none that needs one which is not among them. */
function inOrder(packs: Pack[]): Pack[] {
  const ready = new Map<string, Pack>();
  for (const pack of packs.toSorted((one, other) => one.needs.length - other.needs.length)) {
    if (pack.needs.every((name) => ready.has(name))) ready.set(pack.name, pack);
  }
  return [...ready.values()];
}

/** The packs that hold only what `tips` reach. */
async function within(scratch: Scratch, packs: Pack[], tips: string[]): Promise<Pack[]> {
  const exact = packs.filter(({ tip }) => tips.includes(tip));
  if (tips.every((tip) => exact.some((pack) => pack.tip === tip))) {
    const needed = new Set(exact.flatMap(({ name, needs }) => [name, ...needs]));
    return inOrder(packs.filter(({ name }) => needed.has(name)));
  }
  if (packs.length === 0) return [];
  const { session } = scratch;
  const store = scratch.store([usersObjects(session), poolOf(session.repo)]);
  try {
    const outside = new Set(await listCommits(store, [...packs.map(({ tip }) => tip), ...not(tips)]));
    const usable = inOrder(packs.filter(({ tip }) => !outside.has(tip)));
    return usable.length > MOST_PACKS ? usable.filter(({ needs }) => needs.length === 0) : usable;
  } catch (error) {
    // Another launch has removed a pack whose commits the user's repository has lost too.
    if (!(error instanceof GitError)) throw error;
    ignored(error);
    return [];
  }
}

/** Another launch may be removing some, and then the rest have to do. */
function link(repo: Repo, packs: Pack[], objects: string): Pack[] {
  const isLinked = ({ name }: Pack) => {
    try {
      shareFiles(poolOf(repo), objects, filesOf(name));
      return true;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return false;
      throw error;
    }
  };
  return inOrder(packs.filter(isLinked));
}

/** Removes the packs of its kind that a new one has outdated, which are those that no session links to. */
function removeUnused(repo: Repo, newest: Pack): void {
  for (const { name, depth } of readPool(repo)) {
    const files = filesOf(name).map((file) => poolOf(repo, file));
    const isLinked = files.some((file) => (statSync(file, { throwIfNoEntry: false })?.nlink ?? 0) > 1);
    const isOtherKind = (depth === ONE_COMMIT) !== (newest.depth === ONE_COMMIT);
    if (isLinked || isOtherKind || [newest.name, ...newest.needs].includes(name)) continue;
    for (const file of [poolOf(repo, `${name}.json`), ...files.reverse()]) removeFile(file);
  }
}

async function addPack(
  scratch: Scratch,
  objects: string,
  pack: Omit<Pack, "name">,
  range: string[],
): Promise<Pack> {
  const { session } = scratch;
  const store = scratch.store([usersObjects(session)]);
  const shallow =
    pack.depth === ONE_COMMIT ? join(scratch.folder({ shallow: `${pack.tip}\n` }), "shallow") : undefined;
  const made = { ...pack, name: await packInto({ ...store, shallow }, range, ["--revs"]) };
  for (const folder of [objects, poolOf(session.repo)]) shareFiles(store.objects, folder, filesOf(made.name));
  descriptions.write(poolOf(session.repo, `${made.name}.json`), made);
  removeUnused(session.repo, made);
  return made;
}

/** Gives an object folder one commit with its files, and none of its history. */
export async function linkCommit(scratch: Scratch, objects: string, tip: string): Promise<void> {
  const { repo } = scratch.session;
  const known = readPool(repo).filter((pack) => pack.depth === ONE_COMMIT && pack.tip === tip);
  if (link(repo, known, objects).length === 0)
    await addPack(scratch, objects, { tip, needs: [], depth: ONE_COMMIT }, [tip]);
}

/** Gives an object folder all that `tips` reach. It returns false, with nothing given, if more than `most` commits have yet to be packed. */
export async function linkHistory(
  scratch: Scratch,
  objects: string,
  tips: string[],
  most = Number.POSITIVE_INFINITY,
): Promise<boolean> {
  const { session } = scratch;
  const depth = depthOf(session.repo);
  const pooled = readPool(session.repo).filter((pack) => pack.depth === depth);
  const users = scratch.store([usersObjects(session)]);
  const unpacked = async (wanted: string[], packs: Pack[], limit: number) => {
    const held = packs.map(({ tip }) => tip);
    if (wanted.every((tip) => held.includes(tip))) return 0;
    return (await listCommits(users, [...wanted, ...not(held)], [`--max-count=${limit}`])).length;
  };
  const usable = await within(scratch, pooled, tips);
  if (Number.isFinite(most) && (await unpacked(tips, usable, most + 1)) > most) return false;

  const linked = link(session.repo, usable, objects);
  // A pack for each tip, so that a session which may see only the first can share that one.
  for (const tip of tips) {
    if ((await unpacked([tip], linked, 1)) === 0) continue;
    const below = tips.length > 1 ? await within(scratch, linked, [tip]) : linked;
    const pack = { tip, needs: below.map(({ name }) => name), depth };
    linked.push(await addPack(scratch, objects, pack, [tip, ...not(below.map((each) => each.tip))]));
  }
  return true;
}
