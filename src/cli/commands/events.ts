import { InvalidArgumentError } from "commander";
import { outcomes } from "../../jobs/store/events.ts";
import { repoNamed } from "../../jobs/store/repos.ts";
import { eventLine } from "../../ui/jobs.ts";
import { type DefineCommand, explain } from "../command.ts";
import { limitOption, repoOption, storeToRead } from "../jobs/options.ts";

function eventId(word: string): number {
  if (/^\d{1,15}$/.test(word)) return Number(word);
  throw new InvalidArgumentError("Give an id from omh events --json, or 0.");
}

const eventsCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "List the jobs that finished, failed, were blocked or deferred, or need you",
    "omh events",
    "omh events --json --after 412",
  )
    .addOption(repoOption())
    .option("--after <id>", "go on from this event, for a script that keeps its place", eventId)
    .addOption(limitOption(50))
    .action(async ({ repo, after, limit }) => {
      const store = await storeToRead();
      const events = outcomes(store, { repo: await repoNamed(store, repo), after, limit });
      cli.out.answer({ events }, () =>
        events.length > 0 ? events.map((event) => eventLine(cli.out, event)) : "No events.",
      );
    });
};

export default eventsCommand;
