import * as operations from "../../operations/sessions.ts";
import type { Ended } from "../../overview/wait.ts";
import { type DefineCommand, explain } from "../command.ts";
import { timeoutOption } from "../timeout.ts";

const WORDS: Record<Ended["outcome"], string> = {
  finished: "has ended its turn",
  asking: "is asking you something",
  exited: "has no agent any more, and its turn did not end",
  stopped: "was stopped before its turn ended",
  unstarted: "has not finished its prompt, and is not working on it",
};

const wait: DefineCommand = (command, cli) => {
  explain(command, "Return when the agent's turn ends", "omh s wait", "omh fix-login wait --timeout 30m")
    .addOption(timeoutOption("give up after this long, with exit code 124"))
    .action(async ({ timeout }: { timeout?: number }) => {
      const ended = await operations.wait(cli.session(), { timeoutMs: timeout });
      const { id, outcome } = ended;
      const next = outcome === "finished" ? `omh ${id} diff` : `omh ${id} resume`;
      cli.out.answer(ended, () => `${id} ${WORDS[outcome]}. Next: ${next}`);
      if (outcome !== "finished") process.exitCode = outcome === "asking" ? 3 : 1;
    });
};

export default wait;
