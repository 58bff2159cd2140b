import { existsSync, realpathSync } from "node:fs";
import { context } from "../core/context.ts";
import type { Checkout, Repo } from "../core/session.ts";
import { inHome } from "../home/layout.ts";
import { isUnder } from "./raw.ts";
import { checkoutAbove, commonDirOf, gitDirOf } from "./repo.ts";
import { gitFields } from "./run.ts";

/** The user's checkout that omh was started in. A session's worktree is never one. */
export function currentCheckout(repo: Repo): Checkout {
  const here = realpathSync(context().cwd);
  const worktrees = inHome.worktrees();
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
