import { existsSync, realpathSync } from "node:fs";
import { inHome } from "../core/paths.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import type { GitConfig } from "./config.ts";
import { lensOf } from "./layout.ts";
import { isUnder, listed } from "./raw.ts";
import { checkoutAbove, commonDirOf, gitDirOf } from "./repo.ts";
import { git, gitFields } from "./run.ts";
import type { Scratch } from "./scratch.ts";
import { stageFiles } from "./snapshot.ts";

export interface Checkout {
  workTree: string;
  gitDir: string;
}

/** The user's checkout that omh was started in. A session's worktree is never one. */
export function currentCheckout(repo: Repo): Checkout {
  const here = realpathSync(process.cwd());
  const worktrees = inHome("worktrees");
  const found =
    existsSync(worktrees) && isUnder(here, realpathSync(worktrees)) ? undefined : checkoutAbove(here);
  const workTree = found && commonDirOf(found) === repo.commonDir ? found : repo.root;
  return { workTree, gitDir: gitDirOf(workTree) };
}

/** The raw paths of a checkout's staged, unstaged and untracked changes. It leaves the index unwritten. */
export async function uncommittedIn(checkout: Checkout, submodules: "all" | "none"): Promise<string[]> {
  const args = ["status", "--porcelain", "-z", "-uall", "--no-renames", `--ignore-submodules=${submodules}`];
  const fields = await gitFields({ ...checkout, isUsers: true }, args, { env: { GIT_OPTIONAL_LOCKS: "0" } });
  return fields.map((field) => field.slice(3));
}

/** `tree` with a checkout's uncommitted changes, written to the lens. */
export async function withChangesOf(
  scratch: Scratch,
  checkout: Checkout,
  tree: string,
  context: { config: GitConfig; submodules: string[]; carried: string[]; reporter: Reporter },
): Promise<string> {
  const { config, submodules, carried, reporter } = context;
  const changed = await uncommittedIn(checkout, "none");
  const repositories = changed.filter((path) => path.endsWith("/") || submodules.includes(path));
  if (repositories.length > 0) {
    reporter.warn(`--dirty leaves out the changes inside these repositories:\n${listed(repositories)}`);
  }
  const paths = changed.filter((path) => ![...repositories, ...carried].some((left) => isUnder(path, left)));
  const place = { ...lensOf(scratch.session), workTree: checkout.workTree, index: scratch.path() };
  await git(place, ["read-tree", tree]);
  const settings = ["core.autocrlf", "core.filemode"].flatMap((key) =>
    config.get(key) ? `${key}=${config.get(key)}` : [],
  );
  return stageFiles(place, paths, settings);
}
