import { spawn } from "node:child_process";
import { context } from "../core/context.ts";
import { messageOf } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import { omhHome } from "../home/layout.ts";
import { Board } from "../overview/board.ts";
import { readers } from "../overview/readers.ts";
import type { RunCommand } from "../ui/launcher/host.ts";
import { showLauncher } from "../ui/launcher/stage.ts";
import type { Cli } from "./context.ts";

const MOST_OUTPUT = 64_000;

/** Every action is a command of omh's, in a process of its own, so none can hold up or bring down the screen. */
function commandRunner({ globals: { color, dryRun } }: Cli, detachKey: string): RunCommand {
  return (words, cwd, mode) =>
    new Promise((resolve) => {
      const flags = [...(dryRun ? ["--dry-run"] : []), "--color", mode === "program" ? color : "never"];
      const shared = mode === "background" ? "pipe" : "inherit";
      const child = spawn(process.execPath, [shipped("dist", "omh.cjs"), ...flags, ...words], {
        cwd,
        env: { ...context().env, OMH_HOME: omhHome(), OMH_DETACH_KEY: detachKey },
        // With no terminal of its own, nothing that it starts can ask for a password over the screen.
        detached: mode === "background",
        stdio: [shared, mode === "answer" ? "pipe" : shared, shared],
      });
      let output = "";
      child.stdin?.end();
      for (const stream of [child.stdout, child.stderr])
        stream?.setEncoding("utf8").on("data", (text) => (output = (output + text).slice(-MOST_OUTPUT)));
      child.on("error", (error) =>
        resolve({ code: 1, output: `omh could not run in ${cwd}: ${messageOf(error)}` }),
      );
      child.on("close", (code) => resolve({ code: code ?? 1, output: output.trimEnd() }));
    });
}

export async function runLauncher(cli: Cli): Promise<void> {
  const asked = context().env.OMH_DETACH_KEY ?? "";
  const detachKey = /^[a-z\\]$/.test(asked) ? asked : "]";
  await showLauncher({
    ...{ readers, detachKey, repo: cli.repoIfAny(), color: cli.out.color, dryRun: cli.dryRun },
    openBoard: (repo) => new Board(repo),
    async openJobs(repo, onChange) {
      const feed = new (await import("../jobs/feed.ts")).JobFeed(repo, onChange);
      await feed.look();
      return feed;
    },
    run: commandRunner(cli, detachKey),
  });
}
