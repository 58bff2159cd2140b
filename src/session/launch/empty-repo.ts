import { existsSync } from "node:fs";
import { join } from "node:path";
import { makeDirectory } from "../../core/files.ts";
import type { Repo } from "../../core/session.ts";
import { findRepo } from "../../git/repo.ts";
import { git } from "../../git/run.ts";
import { inHome } from "../../home/layout.ts";
import { withLock } from "../../home/lock.ts";

/** A repository of omh's own, for a sandbox in which no project's hooks and servers may run. */
export async function emptyRepo(): Promise<Repo> {
  const root = inHome.loginRepository();
  const place = { gitDir: join(root, ".git"), workTree: root };
  await withLock("login-repository", async () => {
    if (existsSync(join(place.gitDir, "logs"))) return;
    makeDirectory(root);
    await git(place, ["init", "-q", "-b", "main"]);
    const config = ["user.name=omh", "user.email=omh@localhost"];
    await git(place, ["commit", "-q", "--allow-empty", "-m", "Nothing"], { config });
  });
  return findRepo(root);
}
