import { join } from "node:path";
import { readText } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { idOf, isGitlink } from "../git/changes.ts";
import { currentCheckout } from "../git/checkout.ts";
import type { GitConfig } from "../git/config.ts";
import { usersObjects } from "../git/layout.ts";
import { nulSeparated } from "../git/raw.ts";
import { type GitLocation, git, gitFields, lines, usersRepo } from "../git/run.ts";
import type { Scratch } from "../git/scratch.ts";
import { missingFrom } from "../git/transfer.ts";

/** Checkouts that have only some of their files: sparse ones on the disk, partial clones in their objects. */

export function sparsePatterns(session: Session, config: GitConfig): string | undefined {
  if (!config.isOn("core.sparsecheckout")) return undefined;
  const gitDirs = [currentCheckout(session.repo).gitDir, session.repo.commonDir];
  return gitDirs.map((gitDir) => readText(join(gitDir, "info/sparse-checkout"))).find(Boolean);
}

/** The raw paths that the patterns hide. Git applies them to an empty work tree, so no file is read or written. */
export async function hiddenBy(
  scratch: Scratch,
  { objects }: GitLocation,
  patterns: string | undefined,
  tree: string,
): Promise<string[]> {
  if (patterns === undefined) return [];
  const repository = scratch.repository(scratch.store(objects ? [objects] : undefined), {
    "info/sparse-checkout": patterns,
  });
  const place = { ...repository, workTree: scratch.folder() };
  await git(place, ["read-tree", tree]);
  await git(place, ["read-tree", "-m", "-u", tree], { config: ["core.sparseCheckout=true"] });
  const fields = await gitFields(place, ["ls-files", "-t", "-z"]);
  return fields.filter((field) => field.startsWith("S ")).map((field) => field.slice(2));
}

/** Sets a flag on entries of an index, which git allows only with a work tree. */
export async function flagEntries(
  scratch: Scratch,
  place: GitLocation,
  flag: string,
  paths: string[],
): Promise<void> {
  if (paths.length === 0) return;
  const args = ["update-index", "-z", `--${flag}`, "--stdin"];
  await git({ ...place, workTree: scratch.folder() }, args, { input: nulSeparated(paths) });
}

/** Has an index of `tree` pass over the files that the patterns hide. */
export async function hideSparse(
  scratch: Scratch,
  place: GitLocation,
  patterns: string | undefined,
  tree: string,
): Promise<void> {
  await flagEntries(scratch, place, "skip-worktree", await hiddenBy(scratch, place, patterns, tree));
}

/** A partial clone fetches these entries in one request, as for any checkout. */
export async function fetchEntries(scratch: Scratch, config: GitConfig, entries: string[]): Promise<void> {
  const { session } = scratch;
  const ids = entries.filter((entry) => !isGitlink(entry)).map(idOf);
  // Asked through a store of omh's own, git does not fetch what it lacks one object at a time.
  const missing = await missingFrom(scratch.store([usersObjects(session)]), ids);
  const remote = config.namesIn("remote", "promisor")[0] ?? config.get("extensions.partialclone");
  if (missing.length === 0 || !remote) return;
  const flags = ["-q", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none"];
  await git(usersRepo(session.repo), ["fetch", ...flags, "--stdin", "--", remote], {
    input: lines(missing),
    config: ["fetch.negotiationAlgorithm=noop"],
  });
}
