import { OmhError } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { type Commit, mergeBase } from "../git/commits.ts";
import { inPlainText } from "../git/filters/table.ts";
import { writePlaceholder } from "../git/objects.ts";
import { requireRevision } from "../git/refs.ts";
import { gitFields, startGit } from "../git/run.ts";
import type { ObjectStore } from "../git/scratch.ts";
import { readHead } from "../workspace/sandbox-repo/refs.ts";
import { readTurns } from "../workspace/sandbox-repo/turns.ts";
import { withSubmodules } from "../workspace/submodules.ts";
import { shownFiles, surveyFiles, withFiles } from "./capture/capture.ts";
import { reading, type WorkContext } from "./capture/context.ts";
import { forkOf, readHistory } from "./history.ts";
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
  place: ObjectStore;
  /** Two trees or commits, or one commit that has no parent. */
  sides: string[];
  nested?: string[];
}

const against = (place: ObjectStore, { id, parents }: Commit): Sides => ({
  place,
  sides: [...parents.slice(0, 1), id],
});

async function sidesOf(context: WorkContext, { commit, turn, base }: DiffRequest): Promise<Sides> {
  const { session, scratch, ledger, branch, config } = context;
  if (commit !== undefined) {
    const place = scratch.besideUsers(scratch.view());
    return against(
      place,
      numbering(session, await readHistory(place, ledger, branch, readHead(session).commit))(commit),
    );
  }
  if (turn !== undefined) {
    const view = scratch.view();
    const turns = await readTurns(session, view);
    return against(view, turns[turn] ?? noSuchTurn(session, turn, turns.length));
  }
  const found = await withFiles(context, await surveyFiles(context));
  const { head, merging, submodules, uncommitted } = found;
  const place = scratch.besideUsers(found.store);
  // What an unfinished merge has brought in is not the session's work.
  const top =
    merging.length > 0 ? writePlaceholder(place.objects, found.tree, head.commit, ...merging) : head.commit;
  const fork = base
    ? await mergeBase(place, (await requireRevision(session.repo, base, config)).commit, top)
    : await forkOf(place, ledger, await readHistory(place, ledger, branch, top), top);
  if (!fork)
    throw new OmhError("unrelated_history", `${base} shares no history with ${session.branch}`, {
      remedy: "Leave --base out.",
    });
  if (uncommitted.inSubmodules.length === 0)
    return { place, sides: [fork, found.files], nested: uncommitted.nested };
  const sides = [await withSubmodules(scratch, place, fork, submodules), await shownFiles(context, found)];
  return { place, sides, nested: uncommitted.nested };
}

/** Calls `use` while the objects that the diff needs exist. None of them enters the user's repository. */
export function withDiff<T>(
  session: Session,
  request: DiffRequest,
  use: (diff: Diff) => Promise<T>,
): Promise<T> {
  return reading(session, async (context) => {
    const { show } = context.secrets;
    const { place, sides: stored, nested = [] } = await sidesOf(context, request);
    const [from, to] = stored;
    const sides = from && to ? await inPlainText(context.scratch, place, from, to) : stored;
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
