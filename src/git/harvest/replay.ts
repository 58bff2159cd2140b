import { OmhError } from "../../core/errors.ts";
import { type Change, diffTrees, type Entry } from "../changes.ts";
import { lensOf } from "../layout.ts";
import type { FilledLedger, Ledger, Mirrored, Sync } from "../ledger.ts";
import type { ObjectReader } from "../object-reader.ts";
import { rawOf, underAny } from "../raw.ts";
import { Tree } from "../tree.ts";
import { applyChanges, type Settle, type Workbench } from "./apply.ts";

/** A commit that the branch will get, in the sandbox's plain view. Paths and the message are raw strings. */
export interface Step {
  /** What to call it in a refusal. */
  label: string;
  message: string;
  date?: string;
  /** The sandbox's commits that it lands. */
  sources: string[];
  /** Undefined stands for the commit that the replay starts on. */
  parents: (Step | undefined)[];
  /** Higher than that of each of its parents. */
  order: number;
  /** Undefined once the replay has let go of it. */
  tree: Tree | undefined;
  edits: Map<string, Entry>;
  /** For a merge of trunk: its last parent, and the paths that are taken as trunk stores them. */
  trunk?: { owed: Sync; stored: Map<string, Entry> };
}

export type Draft = Pick<Step, "label" | "message" | "date" | "sources">;

export class Conflict extends OmhError {
  constructor(
    readonly label: string,
    readonly path: string,
  ) {
    super(`${label} conflicts with the branch`);
  }
}

/** Builds commits in memory. It writes nothing to the user's repository. */
export class Replay {
  readonly steps: Step[] = [];
  head: Step | undefined;
  readonly root: Tree;
  readonly squashed: Set<string>;
  readonly isInSubmodule: (path: string) => boolean;
  private readonly foreign: Map<string, string | null>;

  constructor(
    readonly bench: Workbench,
    /** It reads the lens, so that no tree of the sandbox's making is built upon. */
    readonly reader: ObjectReader,
    readonly ledger: FilledLedger,
    /** The paths that never land. */
    private readonly isLeftOut: (path: string) => boolean,
    readonly start: Mirrored = ledger.tip,
  ) {
    this.root = Tree.at(reader, start.tree);
    this.squashed = new Set(ledger.squashed);
    this.isInSubmodule = underAny(ledger.submodules);
    this.foreign = new Map(ledger.foreign);
  }

  get tree(): Tree {
    return this.treeOf(this.head);
  }

  treeOf(step: Step | undefined): Tree {
    const tree = step ? step.tree : this.root;
    if (!tree) throw new Error(`the tree of ${step?.label} is needed after it was let go`);
    return tree;
  }

  /** Nothing more will be drafted on `step`. Its tree is most of its memory, and only a projection reads it again. */
  letGo(step: Step): void {
    if (!this.ledger.isProjected) step.tree = undefined;
  }

  get foreignPaths(): Ledger["foreign"] {
    return [...this.foreign];
  }

  private readonly mayLand = ({ path }: { path: string }): boolean =>
    !this.isLeftOut(path) && !this.isInSubmodule(path);

  readonly refuse =
    (label: string): Settle =>
    (path) => {
      throw new Conflict(label, path);
    };

  /** Where the branch holds only the session's own work, the sandbox's version is the later one. */
  readonly preferSandbox =
    (label: string): Settle =>
    (path, theirs) =>
      this.foreign.has(path) ? this.refuse(label)(path, theirs) : theirs;

  /** A new step on `parents`. It is not part of the replay until it is pushed. */
  async draft(draft: Draft, parents: Step["parents"], changes: Change[], settle: Settle): Promise<Step> {
    return this.build(draft, parents, changes.filter(this.mayLand), settle);
  }

  private async build(
    draft: Draft,
    parents: Step["parents"],
    changes: Change[],
    settle: Settle,
  ): Promise<Step> {
    const { tree, edits } = await applyChanges(this.bench, this.treeOf(parents[0]), changes, settle);
    return {
      ...draft,
      parents,
      order: this.steps.length,
      tree,
      edits: new Map(edits.map(({ path, after }) => [path, after])),
    };
  }

  push(step: Step): Step {
    this.steps.push(step);
    this.head = step;
    return step;
  }

  /** Makes a step that was drafted on the head part of the head. */
  meld(step: Step): void {
    const head = this.head as Step;
    for (const [path, entry] of step.edits) {
      head.edits.set(path, entry);
      head.trunk?.stored.delete(path);
    }
    head.sources.push(...step.sources);
    head.tree = step.tree;
  }

  /** The merge of trunk that a sync left to do. `made` is how the sandbox took it, when that is known. */
  async mergeTrunk(owed: Sync, parent: Step | undefined, settle: Settle, made?: Change[]): Promise<Step> {
    const { session } = this.bench.scratch;
    const [plain, asStored] = await Promise.all([
      diffTrees(lensOf(session), owed.from.tree, owed.to.tree),
      diffTrees(lensOf(session), owed.from.commit, owed.to.commit),
    ]);
    const message = rawOf(`Merge ${owed.name} into ${session.branch}\n`);
    const step = await this.build(
      { label: `the merge of ${owed.name}`, message, sources: [] },
      [parent],
      made ?? plain,
      settle,
    );
    const shown = new Map(plain.map(({ path, after }) => [path, after]));
    const isTrunks = ({ path }: Change) =>
      !shown.has(path) || (step.edits.has(path) && step.edits.get(path) === shown.get(path));
    const stored = new Map(asStored.filter(isTrunks).map(({ path, after }) => [path, after]));
    return this.push({ ...step, trunk: { owed, stored } });
  }

  /** The changes that would make the head's files those of `files`, leaving what others did on the branch. */
  async changesTo(files: string): Promise<Change[]> {
    const fromStart = await diffTrees(this.bench.store, this.start.tree, files);
    const wanted = new Map(fromStart.map(({ path, after }) => [path, after]));
    const touched = [...this.steps.flatMap(({ edits }) => [...edits.keys()]), ...this.foreign.keys()];
    const changes: Change[] = [];
    for (const path of new Set([...wanted.keys(), ...touched])) {
      const after = wanted.has(path) ? wanted.get(path) : await this.root.get(path);
      const now = await this.tree.get(path);
      const before = this.foreign.has(path) ? (this.foreign.get(path) ?? undefined) : now;
      if (after === now) this.foreign.delete(path);
      else if (after !== before) changes.push({ path, before, after });
    }
    return changes.filter(this.mayLand);
  }

  /** Notes that the branch has taken the session's version of these paths into account. */
  caughtUp(changes: Change[]): void {
    for (const { path, after } of changes) if (this.foreign.has(path)) this.foreign.set(path, after ?? null);
  }
}
