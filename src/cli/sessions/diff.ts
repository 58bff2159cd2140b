import { UsageError } from "../../core/errors.ts";
import { isSessionId } from "../../core/session.ts";
import { page } from "../../ui/git-tools.ts";
import { diffLines } from "../../ui/work.ts";
import { type DiffRequest, withDiff } from "../../work/diff.ts";
import { type DefineCommand, explain } from "../command.ts";
import { isTurnWord, parseTurn } from "../turn-argument.ts";

function requestOf(which: string | undefined, base: string | undefined): DiffRequest {
  if (which === undefined) return { base };
  if (base) throw new UsageError("--base does not go with one commit or snapshot", "Give one or the other.");
  if (isTurnWord(which)) return { turn: parseTurn(which) };
  if (/^\d+$/.test(which)) return { commit: Number(which) };
  throw new UsageError(
    `${which} is not a commit's number or a snapshot`,
    isSessionId(which) ? `Put the session first: omh ${which} diff` : "See the numbers: omh s log",
  );
}

const diff: DefineCommand = (command, cli) => {
  explain(
    command,
    "Show what a session changed, committed or not",
    "omh s diff",
    "omh s diff -p",
    "omh s02 diff 3 -p",
  )
    .argument("[n]", "one commit, by its number in omh s log, or one turn, as ~n")
    .option("-p, --patch", "the patch, not the summary")
    .option("--base <ref>", "compare with where the session parted from this ref")
    .action(
      async (which: string | undefined, { patch = false, base }: { patch?: boolean; base?: string }) => {
        const session = cli.session();
        const { out, reporter } = cli;
        await withDiff(session, requestOf(which, base), async (found) => {
          const { nested } = found;
          for (const path of nested) reporter.warn(`${path} is a git repository itself, and is not shown`);
          const files = await found.files();
          const lines = () => found.lines({ patch, width: process.stdout.columns || undefined });
          if (out.json) {
            let text = "";
            if (patch) for await (const line of lines()) text += `${line}\n`;
            return out.answer({ id: session.id, files, nested, patch: patch ? text : undefined }, () => []);
          }
          if (files.length === 0) return reporter.notice("no changes");
          await page(session.repo, diffLines(out, lines(), patch));
        });
      },
    );
};

export default diff;
