import { plural, printableLine } from "../../core/text.ts";
import { parseSlug } from "../../github/slug.ts";
import { isAllowedOn, listAgents } from "../../jobs/agents.ts";
import { runningDaemon } from "../../jobs/store/daemon.ts";
import { openStore } from "../../jobs/store/database.ts";
import { listWatched, requireWatched, startWatching, stopWatching } from "../../pulls/watching.ts";
import { headed } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";

const START_DAEMON = "The daemon is not running. Start it: omh daemon start";

async function start(cli: Cli, word: string, isNew: boolean): Promise<void> {
  const [name, { dryRun }] = [parseSlug(word), cli];
  const here = isNew ? cli.repo() : undefined;
  const store = await openStore({ create: isNew && !dryRun });
  const repo = here ?? requireWatched(store, name).repo;
  await startWatching(store, name, repo, dryRun);
  const agent = listAgents(store).find((each) => isAllowedOn(each, repo))?.name;
  cli.out.answer({ name, checkout: repo.root, enabled: true, dryRun }, () => [
    `${dryRun ? "Would watch" : "Watching"} ${name}, with the checkout ${printableLine(repo.root)}.`,
    agent
      ? `From now on, a writer can comment on a pull request: /omh ${agent} review`
      : "No agent works here yet. Register one: omh agent start ada --runtime claude",
    ...(runningDaemon(store) ? [] : [START_DAEMON]),
  ]);
}

async function list({ out }: Cli): Promise<void> {
  const store = await openStore({ create: false });
  const repositories = listWatched(store);
  out.answer({ repositories }, () => {
    if (repositories.length === 0) return "No repository is watched. In a checkout: omh watch add owner/repo";
    const rows = repositories.map(({ name, enabled, auto_merge, checkout }) => [
      name,
      enabled ? out.paint("green", "enabled") : out.paint("dim", "disabled"),
      auto_merge === undefined ? "?" : auto_merge ? "on" : "off",
      printableLine(checkout),
    ]);
    const notes = repositories.flatMap(({ name, problem, unsent }) => [
      ...(problem ? [out.paint("yellow", `${name}: ${problem}`)] : []),
      ...(unsent > 0 ? [`${name}: ${plural(unsent, "update")} still to be sent to GitHub`] : []),
    ]);
    const heads = ["REPOSITORY", "STATE", "AUTO MERGE", "CHECKOUT"];
    return [...headed(out, heads, rows), ...notes, ...(runningDaemon(store) ? [] : [START_DAEMON])];
  });
}

const watch: DefineCommand = (command, cli) => {
  explain(
    command,
    "Let comments on a repository's pull requests drive agents",
    "omh watch add acme/app",
    "omh watch list",
  );
  const verb = (name: string, summary: string) =>
    explain(command.command(name), summary, `omh watch ${name} acme/app`).argument(
      "<owner/repo>",
      "its name on GitHub",
    );

  verb("add", "Watch the repository that this is a checkout of").action((word: string) =>
    start(cli, word, true),
  );
  verb("enable", "Watch it again, from now on").action((word: string) => start(cli, word, false));
  verb("disable", "Ignore its comments, and leave its jobs in the queue").action(async (word: string) => {
    const [name, { dryRun }] = [parseSlug(word), cli];
    stopWatching(await openStore({ create: false }), name, dryRun);
    cli.out.answer({ name, enabled: false, dryRun }, () =>
      dryRun
        ? `Would stop watching ${name}.`
        : `Stopped watching ${name}. To go on: omh watch enable ${name}`,
    );
  });
  explain(
    command.command("list", { isDefault: true }),
    "List the watched repositories",
    "omh watch list",
  ).action(() => list(cli));
};

export default watch;
