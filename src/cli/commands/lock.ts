import { context } from "../../core/context.ts";
import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { printableLine } from "../../core/text.ts";
import type { Store } from "../../jobs/store/database.ts";
import { recordEvent } from "../../jobs/store/events.ts";
import { type Lock, listLocks, releaseLock } from "../../jobs/store/locks.ts";
import { repoLabel, repoNamed, repoWithKey, resolveRepo } from "../../jobs/store/repos.ts";
import type { Output } from "../../ui/output.ts";
import { headed } from "../../ui/table.ts";
import { age } from "../../ui/words.ts";
import { type DefineCommand, explain } from "../command.ts";
import { repoOption, storeToRead } from "../jobs/options.ts";

function lockLines(out: Output, store: Store, locks: Lock[]): string[] {
  const rows = locks.map(({ kind, name, owner, repo: key, since }) => {
    const repo = repoWithKey(store, key);
    return [kind, name, owner, repo ? repoLabel(store, repo) : key, age(since)].map(printableLine);
  });
  return headed(out, ["LOCK", "ON", "OWNER", "REPO", "AGE"], rows);
}

function branchLock(store: Store, repo: Repo, branch: string, owner: string | undefined): Lock {
  const lock = listLocks(store, repo).find(({ kind, name }) => kind === "branch" && name === branch);
  const remedy = "List the locks: omh lock list";
  if (!lock) throw new OmhError("not_found", `${branch} is not locked in ${repo.root}`, { remedy });
  if (owner !== undefined && owner !== lock.owner)
    throw new OmhError("busy", `${branch} is locked by ${lock.owner}, not by ${owner}`, { remedy });
  return lock;
}

const lockCommand: DefineCommand = (command, cli) => {
  explain(command, "Show and release the locks that tasks and jobs hold", "omh lock list");

  explain(command.command("list").alias("ls"), "List the locks", "omh lock list")
    .addOption(repoOption())
    .action(async ({ repo }) => {
      const store = await storeToRead();
      const locks = listLocks(store, await repoNamed(store, repo));
      cli.out.answer({ locks }, () => (locks.length > 0 ? lockLines(cli.out, store, locks) : "No locks."));
    });

  for (const [verb, summary] of [
    ["show", "Show who holds a branch"],
    ["release", "Let other tasks write to a branch"],
  ] as const) {
    explain(command.command(verb), summary, `omh lock ${verb} acme/app fix-login`)
      .argument("<repo>", "a path, or owner/repo")
      .argument("<branch>")
      .option("--owner <task>", "only if this task holds it")
      .action(async (word: string, branch: string, { owner }) => {
        const store = await storeToRead();
        const repo = await resolveRepo(store, word, context().cwd);
        const lock = store.transaction(() => {
          const found = branchLock(store, repo, branch, owner);
          if (verb === "show") return found;
          releaseLock(store, found);
          recordEvent(store, { repo }, "lock_released", `${branch}, which ${found.owner} held`);
          return found;
        }, cli.dryRun);
        const released = `${cli.dryRun ? "Would release" : "Released"} ${printableLine(branch)}, which ${lock.owner} held.`;
        cli.out.answer(lock, () => (verb === "show" ? lockLines(cli.out, store, [lock]) : released));
      });
  }
};

export default lockCommand;
