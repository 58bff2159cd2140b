import { type Command, Option } from "commander";
import { printableLine } from "../../core/text.ts";
import { CLEANUP_STATES, reopen } from "../../jobs/reclaim/records.ts";
import { type Cleanup, listCleanups } from "../../jobs/reclaim/survey.ts";
import { repoNamed } from "../../jobs/store/repos.ts";
import { headed } from "../../ui/table.ts";
import { explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { repoOption, storeToRead } from "./options.ts";

function lines({ out }: Cli, cleanups: (Omit<Cleanup, "state"> & { state: string })[]): string[] {
  const rows = cleanups.map(({ id, session, state, repo, reason }) =>
    [id, session, state, repo, reason].map(printableLine),
  );
  const stuck = cleanups.find(({ state }) => state === "quarantined");
  return [
    ...headed(out, ["JOB", "SESSION", "STATE", "REPO", "WHY"], rows),
    ...(stuck ? ["", `Once the cause is mended: omh job cleanup reopen ${stuck.id}`] : []),
  ];
}

export function defineCleanup(command: Command, cli: Cli): void {
  explain(command, "See and reclaim the worktrees that jobs have made", "omh job cleanup list");
  const verb = (name: string, summary: string, example: string) =>
    explain(command.command(name), summary, `omh job cleanup ${name} ${example}`);

  verb("list", "List them, with why each stays or may go", "--state quarantined")
    .addOption(new Option("--state <state>", "only those in this state").choices(CLEANUP_STATES))
    .addOption(repoOption())
    .action(async ({ state, repo }) => {
      const store = await storeToRead();
      const all = listCleanups(store, await repoNamed(store, repo));
      const cleanups = all.filter((each) => !state || each.state === state);
      const none = state ? `No job's worktree is ${state}.` : "No job has a worktree.";
      cli.out.answer({ cleanups }, () => (cleanups.length > 0 ? lines(cli, cleanups) : none));
    });

  verb("run", "Make one of the daemon's passes now", "--dry-run")
    .addOption(repoOption())
    .action(async ({ repo: word }) => {
      const { dryRun } = cli;
      const store = await storeToRead();
      const repo = await repoNamed(store, word);
      const { reclaimPass } = await import("../../jobs/reclaim/pass.ts");
      const cleanups = await reclaimPass(store, { repos: repo && [repo.key], atOnce: true, dryRun });
      const gone = dryRun ? "would be removed" : "removed";
      const stateOf = ({ removed, state }: (typeof cleanups)[number]) =>
        removed ? gone : state === "reclaimable" ? "failed" : state;
      cli.out.answer({ cleanups, dryRun }, () =>
        cleanups.length > 0
          ? lines(
              cli,
              cleanups.map((each) => ({ ...each, state: stateOf(each) })),
            )
          : "Nothing can be reclaimed now. To see why: omh job cleanup list",
      );
      if (cleanups.some(({ failures }) => failures > 0)) process.exitCode = 1;
    });

  verb("reopen", "Let the next pass try a quarantined one again", "j7")
    .argument("<id>", "the job that made it")
    .action(async (id: string) => {
      const { dryRun } = cli;
      const store = await storeToRead();
      store.transaction(() => reopen(store, id), dryRun);
      const said = dryRun ? `Would reopen ${id}.` : `Reopened ${id}. To try it now: omh job cleanup run`;
      cli.out.answer({ id, dryRun }, () => said);
    });
}
