import type { Reporter } from "../core/reporter.ts";
import { shellQuote } from "../core/text.ts";
import { idOf, isGitlink, isRegular, listFiles } from "./changes.ts";
import type { GitConfig } from "./config.ts";
import { addToIndex, Filters, hasPersonalFilters } from "./filters.ts";
import { lensOf } from "./layout.ts";
import { textOf } from "./raw.ts";
import { git, gitFields, gitLines, runGit, usersRepo } from "./run.ts";
import { lines, type Scratch } from "./scratch.ts";
import { submoduleFiles } from "./submodules.ts";

/**
 * A commit as a sandbox sees it: filtered files in the clear, submodules as ordinary folders, and nothing
 * that a sparse checkout hides. Work comes back as changes to this tree, so what it omits is never touched.
 */
export interface Plain {
  tree: string;
  /** Raw paths, as are the hidden ones. */
  submodules: string[];
  hidden: string[];
  /** Whether it differs from the commit's own tree. */
  isProjected: boolean;
}

/** Git applies the patterns to an index whose work tree is empty, so no file is read or written. */
export async function hiddenBy(
  scratch: Scratch,
  patterns: string | undefined,
  commit: string,
): Promise<string[]> {
  if (patterns === undefined) return [];
  const repository = scratch.repository(scratch.store(), { "info/sparse-checkout": patterns });
  const place = { ...repository, workTree: scratch.folder() };
  await git(place, ["read-tree", commit]);
  await git(place, ["read-tree", "-m", "-u", commit], { config: ["core.sparseCheckout=true"] });
  const fields = await gitFields(place, ["ls-files", "-t", "-z"]);
  return fields.filter((field) => field.startsWith("S ")).map((field) => field.slice(2));
}

/** Those of `ids` that the user's repository lacks. Asking does not make a thin clone fetch them. */
export async function missingFromRepo(scratch: Scratch, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const place = { ...lensOf(scratch.session), objects: `${scratch.session.repo.commonDir}/objects` };
  const answers = await gitLines(place, ["cat-file", "--batch-check=%(objectname)", "--buffer"], {
    input: lines(ids),
  });
  return answers.flatMap((answer) => /^(\w+) missing$/.exec(answer)?.[1] ?? []);
}

/** A thin clone gets the files that the session shows, in one request, as for any checkout. */
async function fetchShown(scratch: Scratch, config: GitConfig, entries: string[]): Promise<void> {
  const missing = await missingFromRepo(scratch, entries.filter((entry) => !isGitlink(entry)).map(idOf));
  const remote = config.namesIn("remote", "promisor")[0] ?? config.get("extensions.partialclone");
  if (missing.length === 0 || !remote) return;
  const flags = ["-q", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none"];
  await git(usersRepo(scratch.session.repo), ["fetch", ...flags, "--stdin", "--", remote], {
    input: lines(missing),
    config: ["fetch.negotiationAlgorithm=noop"],
  });
}

export interface Projection {
  config: GitConfig;
  sparse: string | undefined;
  reporter: Reporter;
  /** For a stranger's commit: no filter decrypts or fetches anything for it, and its submodules stay out. */
  asStored?: boolean | undefined;
}

/** False is certain, and is found without listing every file. */
async function mayNeedProjection(
  { session }: Scratch,
  { config, sparse }: Projection,
  commit: string,
): Promise<boolean> {
  if (sparse !== undefined || config.isThin || hasPersonalFilters(config)) return true;
  const lens = lensOf(session);
  const search = ["grep", "-q", "-F", "-e", "filter", commit, "--", ":(glob)**/.gitattributes"];
  const [found, folders] = await Promise.all([
    runGit(lens, search, { allow: [1], env: { GIT_LITERAL_PATHSPECS: "0" } }),
    gitLines(lens, ["ls-tree", "-r", "-d", "--full-tree", commit]),
  ]);
  return found.code === 0 || found.stderr !== "" || folders.some(isGitlink);
}

export async function plainOf(scratch: Scratch, projection: Projection, commit: string): Promise<Plain> {
  const { config, sparse, reporter, asStored } = projection;
  const { session } = scratch;
  const users = usersRepo(session.repo);
  const [mayDiffer, storedTree] = await Promise.all([
    mayNeedProjection(scratch, projection, commit),
    git(users, ["rev-parse", `${commit}^{tree}`]),
  ]);
  if (!mayDiffer) return { tree: storedTree, submodules: [], hidden: [], isProjected: false };
  const stored = await listFiles(users, commit);
  const files = new Map(stored);
  const hidden = await hiddenBy(scratch, sparse, commit);
  for (const path of hidden) files.delete(path);
  if (config.isThin) await fetchShown(scratch, config, [...files.values()]);

  const regular = [...files].filter(([, entry]) => !asStored && isRegular(entry));
  const filters = await Filters.of(
    scratch,
    config,
    (path) => stored.get(path),
    regular.map(([path]) => path),
  );
  for (const name of new Set(filters.names.values())) {
    if (filters.isInstalled(name)) continue;
    reporter.warn(
      `the git filter ${name} is not set up here, so the session has its files as they are stored, and cannot commit changes to them`,
    );
  }
  const filtered = regular.filter(([path]) => filters.isInstalled(filters.names.get(path) ?? ""));
  for (const [path, entry] of await filters.smudge(filtered)) files.set(path, entry);

  const submodules = [...files].filter(([, entry]) => isGitlink(entry));
  const absent: string[] = [];
  for (const [path, entry] of submodules) {
    files.delete(path);
    if (asStored) continue;
    for (const file of await submoduleFiles(scratch, path, idOf(entry), absent)) files.set(...file);
  }
  for (const path of absent.map(textOf)) {
    reporter.warn(
      `the submodule ${path} is left out, because your checkout lacks its commit. For the next session: git submodule update --init --recursive -- ${shellQuote(path)}`,
    );
  }

  const isProjected = hidden.length + filtered.length + submodules.length > 0;
  const found = { hidden, submodules: submodules.map(([path]) => path), isProjected };
  if (!isProjected) return { ...found, tree: storedTree };
  const place = { ...lensOf(session), index: scratch.path() };
  await addToIndex(place, files);
  return { ...found, tree: await git(place, ["write-tree"]) };
}
