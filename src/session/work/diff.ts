import { OmhError } from "../../core/errors.ts";
import { silentReporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { type Commit, readHistory } from "../../git/history.ts";
import { mergeBase } from "../../git/on-trunk.ts";
import { plainOf } from "../../git/plain.ts";
import { requireRevision } from "../../git/refs.ts";
import { gitFields, type Place, startGit } from "../../git/run.ts";
import { readHead } from "../../git/shadow.ts";
import { readTurns } from "../../git/turns.ts";
import { surveyFiles, withFiles } from "./capture.ts";
import { reading, type WorkContext } from "./context.ts";
import { numbering } from "./selection.ts";
import { noSuchTurn } from "./undo.ts";

/** With none of these, it is all of the session's work since its base, committed or not. */
export interface DiffRequest {
  commit?: number;
  turn?: number;
  base?: string;
}

export interface FileStat {
  path: string;
  /** Both are null for a binary file. */
  added: number | null;
  removed: number | null;
}

/** Carried secrets are masked in all of it. Control characters are not. */
export interface Diff {
  /** Repositories inside the worktree, whose files are not shown. */
  nested: string[];
  files(): Promise<FileStat[]>;
  /** Git's summary, or its patch, a line at a time. */
  lines(format: { patch: boolean; width?: number }): AsyncIterable<string>;
}

interface Sides {
  place: Place;
  /** Two trees, or one commit that has no parent. */
  sides: string[];
  nested?: string[];
}

const against = (place: Place, { id, parents }: Commit): Sides => ({
  place,
  sides: [...parents.slice(0, 1), id],
});

async function sidesOf(context: WorkContext, { commit, turn, base }: DiffRequest): Promise<Sides> {
  const { session, scratch, ledger, config } = context;
  if (commit !== undefined) {
    const head = readHead(session).commit;
    const view = scratch.view();
    return against(view, numbering(session, await readHistory(view, ledger, head))(commit));
  }
  if (turn !== undefined) {
    const view = scratch.view();
    const turns = await readTurns(session, view);
    return against(view, turns[turn] ?? noSuchTurn(session, turn, turns.length));
  }
  const { store, files, edits } = await withFiles(context, await surveyFiles(context));
  let from = ledger.base.tree;
  if (base) {
    const named = await requireRevision(session.repo, base, config);
    const fork = await mergeBase(store, named.commit, ledger.tip.commit, ledger.base.commit);
    if (!fork)
      throw new OmhError(`${base} shares no history with ${session.branch}`, { remedy: "Leave --base out." });
    from = (await plainOf(scratch, { config, sparse: ledger.sparse, reporter: silentReporter }, fork)).tree;
  }
  return { place: store, sides: [from, files], nested: edits.nested };
}

/** Calls `use` while the objects that the diff needs exist. None of them enters the user's repository. */
export function withDiff<T>(
  session: Session,
  request: DiffRequest,
  use: (diff: Diff) => Promise<T>,
): Promise<T> {
  return reading(session, async (context) => {
    const { show } = context.secrets;
    const { place, sides, nested = [] } = await sidesOf(context, request);
    const args = (...format: string[]) => [
      "diff-tree",
      "-r",
      "--root",
      "--no-commit-id",
      "--no-ext-diff",
      "--no-textconv",
      ...format,
      ...sides,
    ];
    return use({
      nested: nested.map(show),
      async files() {
        return (await gitFields(place, args("--numstat", "-z"))).map((field) => {
          const [, added, removed, path = ""] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? [];
          const count = (text?: string) => (text === "-" ? null : Number(text));
          return { path: show(path), added: count(added), removed: count(removed) };
        });
      },
      async *lines({ patch, width = 80 }) {
        // Git shortens long names in a summary, and half of a secret would not be recognised.
        const stat =
          context.secrets.origins.size > 0
            ? ["--stat=4000,4000", `--stat-graph-width=${width >> 2}`]
            : [`--stat=${width}`];
        const { child, done } = startGit(place, args("-M", ...(patch ? ["-p"] : stat)), { input: "" });
        let rest = "";
        try {
          for await (const chunk of child.stdout.setEncoding("latin1")) {
            const lines = chunk.split("\n");
            lines[0] = rest + lines[0];
            rest = lines.pop();
            yield* lines.map(show);
          }
          await done;
        } finally {
          child.kill();
        }
      },
    });
  });
}
