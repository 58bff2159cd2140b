import { realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { ignored } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { gitSync, usersRepo } from "../git/run.ts";
import { omhHome } from "../home/layout.ts";
import { statSource } from "./source.ts";

export function inCheckout(repo: Repo, ...parts: string[]): string {
  return join(repo.root, ".omh", ...parts);
}

/** In a repository of dotfiles at `~`, .omh is omh's home: its files are yours, and none is the repository's. */
export function holdsHome(repo: Repo): boolean {
  const home = omhHome();
  return (
    basename(home) === ".omh" &&
    statSource(dirname(home)) !== undefined &&
    realpathSync(dirname(home)) === repo.root
  );
}

/** What is absent leads nowhere, so it counts as inside. */
export function isInside(repo: Repo, path: string): boolean {
  return !statSource(path) || realpathSync.native(path).startsWith(realpathSync.native(repo.root) + sep);
}

/** A symlink that came with a clone must not make omh read or write the user's other files. */
export function requireInside(repo: Repo, path: string): void {
  if (isInside(repo, path)) return;
  throw new OmhError("invalid_settings", `${path} is a symlink that leaves the checkout`, {
    remedy: "Replace the link with a copy of what it points to.",
  });
}

/** Whether `.omh/<name>` may have come with the repository. When git cannot tell, it may have. */
export function isTracked(repo: Repo, name: string): boolean {
  try {
    const args = ["ls-files", "-z", "--", ":(icase).omh"];
    const listed = gitSync(usersRepo(repo), args, { GIT_LITERAL_PATHSPECS: "0" });
    // Some file systems fold case and look-alike letters. `.omh` itself is listed if it is a link or a submodule.
    const paths = listed.normalize("NFKC").toLowerCase().split("\0");
    return paths.includes(".omh") || paths.includes(`.omh/${name}`);
  } catch (error) {
    ignored(error);
    return true;
  }
}
