import { UsageError } from "../../core/errors.ts";
import { importAll } from "../../harness/transfer/import.ts";
import { KINDS, type Kind } from "../../harness/transfer/outcome.ts";
import { importLines } from "../../ui/import.ts";
import { type DefineCommand, explain } from "../command.ts";

const kindOf = (word: string) => KINDS.find((kind) => kind === word || kind === `${word}s`);

/** Either may be left out, so they are told apart by what they say. */
function sorted(words: string[]): { kind: Kind | undefined; harness: string | undefined } {
  const [harness, other] = words.filter((word) => !kindOf(word));
  const [kind, second] = words.flatMap((word) => kindOf(word) ?? []);
  if (other)
    throw new UsageError(`there is no capability called ${harness}`, `Choose one of ${KINDS.join(", ")}.`);
  if (second) throw new UsageError("import takes one capability", "For all of them: omh import");
  return { kind, harness };
}

const importCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "Copy a harness's setup into your catalogue, overwriting nothing",
    "omh import",
    "omh import claude",
    "omh import skills codex",
    "omh import mcp claude --from .mcp.json",
  )
    .argument("[capability]", `${KINDS.join(", ")}; by default, all`)
    .argument("[harness]", "by default, every one")
    .option("--from <path>", "the capability's file or folder; with no capability, a copy of a home folder")
    .action(async (_capability, _harness, { from }: { from?: string }) => {
      const { out, dryRun } = cli;
      const { outcomes, unread } = await importAll({
        ...sorted(command.args),
        from,
        repo: cli.repoIfAny(),
        dryRun,
      });
      out.answer({ outcomes, dryRun }, () => importLines(out, outcomes, dryRun));
      const [first, ...more] = unread;
      for (const { message } of more) cli.reporter.warn(message);
      if (first) throw first;
    });
};

export default importCommand;
