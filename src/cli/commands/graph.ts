import { Option } from "commander";
import { openInBrowser } from "../../core/browser.ts";
import { serveGraph, showGraph, stopGraphs } from "../../graph/open.ts";
import { sessionsOf } from "../../home/sessions.ts";
import { type DefineCommand, explain } from "../command.ts";

const graph: DefineCommand = (command, cli) => {
  explain(
    command,
    "Open a page on which to search a session's code and walk its calls",
    "omh graph",
    "omh s02 graph",
    "omh graph --stop",
  )
    .option("--stop", "stop the page; without a session, all of this repository's")
    .option("--no-open", "only print the address")
    .addOption(new Option("--serve").hideHelp())
    .action(async ({ stop, open, serve }: { stop?: true; open: boolean; serve?: true }) => {
      const { out, dryRun } = cli;
      if (serve) return serveGraph(cli.session());
      if (stop) {
        const stopped = await stopGraphs(cli.namedSession ? [cli.session()] : sessionsOf(cli.repo()), dryRun);
        return out.answer({ stopped, dryRun }, () =>
          stopped.length > 0
            ? `${dryRun ? "Would stop" : "Stopped"} the graph of ${stopped.join(", ")}`
            : "No graph is being served.",
        );
      }
      const session = cli.session();
      const url = await showGraph(session, cli.reporter, dryRun);
      out.answer(
        { session: session.id, url, dryRun },
        () => url ?? `Would index ${session.id} and serve its graph`,
      );
      if (!url || !out.isTerminal) return;
      cli.reporter.notice("it runs in the background. To stop it: omh graph --stop");
      if (open && !out.json) openInBrowser(url);
    });
};

export default graph;
