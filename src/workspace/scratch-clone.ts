import { lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { listNames, readText } from "../core/files.ts";
import { indexLines } from "../git/changes.ts";
import { treeOf } from "../git/commits.ts";
import { hasFilters } from "../git/filters/table.ts";
import type { Identity } from "../git/identity.ts";
import { WORK_DIR, writeFiles } from "../git/layout.ts";
import { GitError, git, gitFields, runGit } from "../git/run.ts";
import type { ObjectStore, Scratch } from "../git/scratch.ts";
import { readGiven } from "./history/given.ts";
import { NO_PROMISOR } from "./repositories.ts";
import type { Write } from "./sandbox-repo/update.ts";

/**
 * Git's own merge and rebase, run in a throwaway clone that has checked out only its attributes. In a session's
 * worktree they would run git inside any repository that the agent had put there, with that one's configuration.
 */

/** A merge or a rebase that has stopped, as the sandbox's repository must have it for git there to carry on. */
export interface Stop {
  /** The files, with conflict markers. */
  tree: string;
  /** Raw paths, and the lines that give an index their stages. */
  conflicts: string[];
  entries: string[];
  writes: Write[];
}

const STATE = [
  "ORIG_HEAD",
  "AUTO_MERGE",
  "MERGE_MSG",
  "MERGE_MODE",
  "REBASE_HEAD",
  "rebase-merge",
  "MERGE_HEAD",
];

const isRefName = (label: string) =>
  /^\w[\w-]*([./]\w[\w-]*)*$/.test(label) && !/^([0-9a-f]{7,}|HEAD)$|\.lock\b/.test(label);

export class ScratchClone {
  private constructor(
    private readonly place: ObjectStore,
    private readonly ref: string,
    private readonly options: { config: string[]; env: Record<string, string> },
  ) {}

  /** New objects go to `store`. */
  static async at(
    scratch: Scratch,
    store: ObjectStore,
    identity: Identity,
    ref: string,
    commit: string,
  ): Promise<ScratchClone> {
    const { session } = scratch;
    const files = { HEAD: `ref: ${ref}\n`, [ref]: `${commit}\n`, "info/sparse-checkout": ".gitattributes\n" };
    const repository = scratch.repository(store, files);
    const place = { ...repository, index: join(repository.gitDir, "index"), workTree: scratch.folder() };
    const promisor = readGiven(session).isPartial
      ? Object.entries(NO_PROMISOR).map((pair) => pair.join("="))
      : [];
    // Filtered files are then merged as plain text.
    const config = ["core.sparseCheckout=true", `merge.renormalize=${hasFilters(session)}`, ...promisor];
    const options = { config, env: { ...identity.variables, OMH_FILTER_PLAIN: "1" } };
    await git(place, ["read-tree", "--reset", "-u", commit], options);
    return new ScratchClone(place, ref, options);
  }

  private read(path: string): string {
    return readText(join(this.place.gitDir, path))?.trim() ?? "";
  }

  /** Where its branch is. A rebase that has stopped has not moved it yet. */
  get tip(): string {
    return this.read(this.ref);
  }

  get head(): string {
    return this.read("HEAD").startsWith("ref: ") ? this.tip : this.read("HEAD");
  }

  merge(commit: string, label: string, message: string): Promise<Stop | undefined> {
    // Git marks a side of a conflict with the name that it was asked for.
    const isUsable = isRefName(label) && `refs/heads/${label}` !== this.ref;
    if (isUsable) writeFiles(this.place.gitDir, { [`refs/remotes/${label}`]: `${commit}\n` });
    return this.run(["merge", "-q", "--no-stat", "--no-edit", "-m", message, isUsable ? label : commit]);
  }

  /** Replays on `onto` the commits that `upstream` lacks. */
  rebase(onto: string, upstream: string): Promise<Stop | undefined> {
    return this.run(["rebase", "-q", "--onto", onto, upstream]);
  }

  private stateAt(path: string): Write[] {
    const file = join(this.place.gitDir, path);
    const stats = lstatSync(file, { throwIfNoEntry: false });
    if (stats?.isDirectory()) return listNames(file).flatMap((name) => this.stateAt(`${path}/${name}`));
    return stats ? [[`${WORK_DIR}/${path}`, readFileSync(file, "latin1")]] : [];
  }

  private async run(args: string[]): Promise<Stop | undefined> {
    const { code, stderr, stdout } = await runGit(this.place, args, { ...this.options, allow: [1] });
    if (code === 0) return undefined;
    const hasStopped = this.read("AUTO_MERGE") && (this.read("MERGE_HEAD") || this.read("REBASE_HEAD"));
    if (!hasStopped) throw new GitError(args[0] ?? "", `${stdout}${stderr}`);
    const tree = await treeOf(this.place, this.read("AUTO_MERGE"));
    const stages = await gitFields(this.place, ["ls-files", "-z", "--unmerged"]);
    const conflicts = [...new Set(stages.map((line) => line.slice(line.indexOf("\t") + 1)))];
    const unresolved = indexLines(
      conflicts.map((path) => ({ path, after: undefined })),
      tree,
    );
    return {
      tree,
      conflicts,
      entries: [...unresolved, ...stages],
      writes: STATE.flatMap((path) => this.stateAt(path)),
    };
  }
}
