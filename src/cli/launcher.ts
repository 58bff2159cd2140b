import { context } from "../core/context.ts";
import * as operations from "../operations/sessions.ts";
import { Board } from "../overview/board.ts";
import { readers } from "../overview/readers.ts";
import type { Host } from "../ui/launcher/host.ts";
import { showLauncher } from "../ui/launcher/stage.ts";
import type { Cli } from "./context.ts";

/** An agent, a shell and an editor get the terminal just as they do from the command line. */
function programsOf(cli: Cli): Host["programs"] {
  const { color, dryRun } = cli.globals;
  return {
    async enter({ session, harness, ...wanted }) {
      const { runLaunch } = await import("./launch.ts");
      return runLaunch({
        flags: { ...wanted, color, ...(dryRun && { dryRun }) },
        session,
        harness,
        args: [],
      });
    },
    async openEditor(session) {
      const { openEditor } = await import("./editor.ts");
      return openEditor(cli, session, undefined, false);
    },
  };
}

export async function runLauncher(cli: Cli): Promise<void> {
  const asked = context().env.OMH_DETACH_KEY ?? "";
  await showLauncher({
    repo: cli.repoIfAny(),
    color: cli.out.color,
    dryRun: cli.dryRun,
    detachKey: /^[a-z\\]$/.test(asked) ? asked : "]",
    readers,
    operations,
    programs: programsOf(cli),
    terminalReporter: cli.reporter,
    openBoard: (repo) => new Board(repo),
    async openJobs(repo, onChange) {
      const feed = new (await import("../jobs/feed.ts")).JobFeed(repo, onChange);
      await feed.look();
      return feed;
    },
  });
}
