import { mkdirSync, writeFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { removeFile } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import type { ArgsOf } from "../../sandbox/protocol/requests.ts";
import { git, run } from "./run.ts";

/**
 * Copies /work into `folder`/work, with a repository of its own, and checks the commit out there. Ignored files stay,
 * since the checks need the dependencies. Those that only the agent's git passes over do not.
 */
export async function copyForChecks({ folder, commit }: ArgsOf<"copyForChecks">): Promise<void> {
  const passedOver = (await buffer(process.stdin)).toString("latin1");
  const [work, gitDir] = [`${folder}/work`, `${folder}/git/worktrees/work`];
  run("rm", ["-rf", folder]);
  mkdirSync(folder, { recursive: true });
  run("cp", ["-a", "--reflink=auto", GUEST.sandboxRepo, `${folder}/git`]);
  run("cp", ["-a", "--reflink=auto", GUEST.work, work]);
  process.chdir(work);
  for (const path of [".git", `${gitDir}/index.lock`]) removeFile(path);
  writeFileSync(".git", `gitdir: ${gitDir}\n`);
  writeFileSync(`${gitDir}/gitdir`, `${work}/.git\n`);
  git(["reset", "-q", "--hard", commit]);
  run("xargs", ["-0r", "rm", "-rf", "--"], { input: passedOver });
  // Those that the commit lacks stay away.
  git(["checkout-index", "-q", "--ignore-skip-worktree-bits", "-z", "--stdin"], {
    input: passedOver,
    mayFail: true,
  });
  git(["clean", "-qffd"]);
}
