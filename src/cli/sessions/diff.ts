import { UsageError } from "../../core/errors.ts";
import { isSessionId } from "../../core/session.ts";
import * as operations from "../../operations/sessions.ts";
import { page } from "../../ui/git-tools.ts";
import { diffLines } from "../../ui/work.ts";
import type { DiffRequest } from "../../work/diff.ts";
import { type DefineCommand, explain } from "../command.ts";
import { isTurnWord, parseTurn } from "../turn-argument.ts";

function partNamed(which: string | undefined): DiffRequest {
  if (which === undefined) return {};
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
        const request = { ...partNamed(which), base, patch };
        if (out.json) return out.answer(await operations.diff(session, request, cli), () => []);
        await operations.streamDiff(session, request, cli, async (found) => {
          if ((await found.files()).length === 0) return reporter.notice("no changes");
          const lines = found.lines({ patch, width: out.width });
          await page(session.repo, diffLines(out, lines, patch));
        });
      },
    );
};

export default diff;
