import { existsSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { digest } from "../core/digest.ts";
import { OmhError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import type { Repo } from "../core/session.ts";
import { registeredCheckout, unplacedCheckout } from "../home/checkouts.ts";
import { inHome } from "../home/layout.ts";
import { sessionAt } from "../home/sessions.ts";
import { type FoundRepo, identify } from "./identify.ts";

function repoKey(root: string): string {
  const words = basename(root)
    .toLowerCase()
    .normalize("NFKD")
    .match(/[a-z0-9]+/g) ?? ["repo"];
  return `${words.join("-").slice(0, 24).replace(/-$/, "")}-${digest(root, 8)}`;
}

export function checkoutAbove(directory: string): string | undefined {
  if (existsSync(join(directory, ".git"))) return directory;
  return directory === dirname(directory) ? undefined : checkoutAbove(dirname(directory));
}

export function gitDirOf(checkout: string): string {
  const dotGit = join(checkout, ".git");
  if (statSync(dotGit).isDirectory()) return dotGit;
  return resolve(checkout, (readText(dotGit) ?? "").replace(/^gitdir: |\r?\n$/g, ""));
}

export function commonDirOf(checkout: string): string {
  const gitDir = gitDirOf(checkout);
  if (!existsSync(join(gitDir, "HEAD"))) {
    throw new OmhError("not_a_repository", `${join(checkout, ".git")} does not lead to a git repository`, {
      remedy: "If the repository has moved, run this in its main checkout: git worktree repair",
    });
  }
  return realpathSync(resolve(gitDir, readText(join(gitDir, "commondir"))?.trim() ?? "."));
}

/** Inside a session's worktree, any `.git` or `.omh` may be the agent's, so omh's own record decides. */
function repoOfSessionAt(directory: string): Repo | undefined {
  const worktrees = inHome.worktrees();
  if (!existsSync(worktrees)) return undefined;
  const [key = "", folderName = ""] = relative(realpathSync(worktrees), directory).split(sep);
  if (key === ".." || !sessionAt(unplacedCheckout(key), folderName)) return undefined;
  const repo = registeredCheckout(key);
  if (repo) return repo;
  throw new OmhError("store_damaged", `omh has no record of the checkout that ${directory} belongs to`, {
    remedy: "Run this in the checkout itself, and then try again: omh s",
  });
}

/** The main checkout, where the repository tells: beside `.git` or `.bare`, or named by a submodule's config. */
function mainCheckout(commonDir: string): string | undefined {
  if (basename(commonDir) === ".git") return dirname(commonDir);
  const named = /^\s*worktree = "?(.+?)"?\s*$/m.exec(readText(join(commonDir, "config")) ?? "")?.[1];
  const candidate = resolve(commonDir, named ?? "..");
  return existsSync(join(candidate, ".git")) && commonDirOf(candidate) === commonDir ? candidate : undefined;
}

/** Reads git's files and starts no process, because every command begins here. */
export function findRepo(cwd: string): FoundRepo {
  const directory = realpathSync(cwd);
  const ofSession = repoOfSessionAt(directory);
  if (ofSession) return ofSession;
  const checkout = checkoutAbove(directory);
  if (!checkout) {
    throw new OmhError("not_a_repository", `${cwd} is not in a git repository`, {
      remedy: "Change to your project's folder. If that has no repository yet: git init",
    });
  }
  const commonDir = commonDirOf(checkout);
  const root = mainCheckout(commonDir);
  return identify(root ?? checkout, commonDir, (salt) => repoKey((root ?? commonDir) + salt));
}
