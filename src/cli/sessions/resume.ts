import { SHELL } from "../../core/session.ts";
import { readRecord } from "../../session/records.ts";
import { type DefineCommand, explain } from "../command.ts";
import { runLaunch } from "../launch.ts";

const resume: DefineCommand = (command, cli) => {
  explain(command, "Rejoin the harness that a session last ran", "omh s resume", "omh s02 resume codex")
    .argument("[harness]", "another harness to run there")
    .action(async (harness: string | undefined) => {
      const session = cli.session();
      const { json, dryRun, color } = cli.globals;
      const flags = { color, ...(json && { json }), ...(dryRun && { dryRun }) };
      process.exitCode = await runLaunch({
        flags,
        session: session.id,
        harness: harness ?? readRecord(session)?.harness ?? SHELL,
        args: [],
      });
    });
};

export default resume;
