import { UsageError } from "../../core/errors.ts";
import { plural, printableLine } from "../../core/text.ts";
import { indented } from "../../ui/work.ts";
import type { Synced } from "../../work/sync.ts";
import { abortSync } from "../../work/sync-abort.ts";
import { syncEach } from "../../work/sync-each.ts";
import { type DefineCommand, explain } from "../command.ts";

interface Options {
  base?: string;
  rebase?: true;
  abort?: true;
  down?: true;
  all?: true;
}

function describe(
  { id, outcome, files, conflicts, ...synced }: Synced,
  dryRun: boolean,
  rebase = false,
): string[] {
  const base = printableLine(synced.base);
  const changing = `changing ${plural(files, "file")}`;
  const ways = `Have the agent resolve them: omh ${id} resume\nOr go back: omh ${id} sync --abort`;
  if (outcome === "up to date") return [`${id} already has ${base}.`];
  if (outcome === "unresolved") return [`${id} is still resolving ${base}.`, ways];
  if (outcome === "aborted") return [`${dryRun ? "Would take" : "Took"} ${id} back to ${base}, ${changing}.`];
  const [merge, replay] = dryRun
    ? ["Would merge", "Would rebase"]
    : outcome === "conflicts"
      ? ["Merging", "Rebasing"]
      : ["Merged", "Rebased"];
  const done = rebase ? `${replay} ${id} onto ${base}` : `${merge} ${base} into ${id}`;
  if (outcome !== "conflicts") return [`${done}, ${changing}.`];
  return [
    `${done}${dryRun ? "," : " has stopped,"} with conflicts in:`,
    ...indented(conflicts.map(printableLine)),
    ...(dryRun ? [] : [ways]),
  ];
}

const sync: DefineCommand = (command, cli) => {
  explain(
    command,
    "Merge a session's base into it, or rebase it onto that",
    "omh s sync",
    "omh s02 sync --rebase",
    "omh s sync --all",
  )
    .option("--base <ref>", "merge this, not the session's own base")
    .option("--rebase", "put the session's commits on top, and make no merge")
    .option("--abort", "go back to before a sync that has stopped at a conflict")
    .option("--down", "stop the sandbox first, even in the middle of a turn")
    .option("--all", "every session of this checkout, stopping at the first conflict")
    .action(async ({ base, rebase, abort, down, all }: Options) => {
      const { dryRun, reporter, out } = cli;
      if (abort && (base !== undefined || rebase || all))
        throw new UsageError(
          "--abort takes one session back, and goes with no --base, --rebase or --all",
          "For example: omh s02 sync --abort",
        );
      const { sessions, skipped, refusal } = abort
        ? {
            sessions: [await abortSync(cli.session(), { down, dryRun }, reporter)],
            skipped: [],
            refusal: undefined,
          }
        : await syncEach(cli.repo(), cli.sessions(all), { base, rebase, down, dryRun }, reporter);
      out.answer({ sessions, skipped, dryRun }, () => [
        ...sessions.flatMap((synced) => describe(synced, dryRun, rebase)),
        ...(skipped.length > 0 ? [`Not synced: ${skipped.join(", ")}`] : []),
      ]);
      if (refusal) throw refusal;
      if (sessions.at(-1)?.outcome === "conflicts") process.exitCode = 1;
    });
};

export default sync;
