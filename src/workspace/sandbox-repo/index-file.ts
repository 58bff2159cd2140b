import { lstatSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Session } from "../../core/session.ts";
import { inFolder, placeUntrusted, readUntrusted } from "../../core/untrusted.ts";
import { type Change, changesIn, RAW_DIFF } from "../../git/changes.ts";
import { copyIndex, WORK_DIR } from "../../git/layout.ts";
import { gitFields, PATIENCE_MS, runGit } from "../../git/run.ts";
import type { ObjectStore, Scratch } from "../../git/scratch.ts";
import { namesIn } from "./refs.ts";

/** What the sandbox's index says beside its HEAD, in raw paths. */
export interface Staging {
  staged: Change[];
  unmerged: string[];
  /** The entries of those, as `update-index --index-info` takes them. */
  stages: string[];
  /** Entries whose files git there has been told to pass over, by the flag that says so. */
  flags: Record<"skip-worktree" | "assume-unchanged", string[]>;
}

export const NOTHING_STAGED: Staging = {
  staged: [],
  unmerged: [],
  stages: [],
  flags: { "skip-worktree": [], "assume-unchanged": [] },
};

export const LARGEST_INDEX = 1 << 30;

/** It changes whenever git writes the index, which it does by renaming a new file. */
export function indexStamp({ sandboxRepo }: Session): string {
  const stats = inFolder(sandboxRepo, WORK_DIR, (folder) =>
    lstatSync(`${folder}/index`, { throwIfNoEntry: false }),
  );
  return `${stats?.ino} ${stats?.mtimeMs} ${stats?.size}`;
}

/** Host git reads a copy, and only to list it: no path in there is opened. */
export async function readStaging(scratch: Scratch, view: ObjectStore, head: string): Promise<Staging> {
  const { session } = scratch;
  const folder = scratch.folder();
  const names = namesIn(session, WORK_DIR)
    .map(({ name }) => name)
    .filter((name) => /^(index|sharedindex\.\w+)$/.test(name));
  if (!names.includes("index")) return NOTHING_STAGED;
  for (const name of names)
    writeFileSync(
      join(folder, name),
      readUntrusted(session.sandboxRepo, `${WORK_DIR}/${name}`, LARGEST_INDEX) ?? "",
    );
  const place = { ...view, index: join(folder, "index") };
  const options = { timeoutMs: PATIENCE_MS, config: ["core.sparseCheckout=false"] };
  const [fields, listing] = await Promise.all([
    gitFields(place, ["diff-index", "--cached", ...RAW_DIFF, head], options),
    runGit(place, ["ls-files", "-v", "-z"], options),
  ]);
  const changes = changesIn(fields);
  const isUnmerged = (_: Change, at: number) => fields[2 * at]?.endsWith("U");
  const unmerged = changes.filter(isUnmerged).map(({ path }) => path);
  const entries = `\0${listing.stdout.toString("latin1")}`;
  const tagged = (pattern: RegExp) => [...entries.matchAll(pattern)].map(([, path = ""]) => path);
  return {
    staged: changes.filter((change, at) => !isUnmerged(change, at)),
    unmerged,
    stages: unmerged.length > 0 ? await gitFields(place, ["ls-files", "-z", "--unmerged"], options) : [],
    flags: { "skip-worktree": tagged(/\0[Ss] ([^\0]+)/g), "assume-unchanged": tagged(/\0[hs] ([^\0]+)/g) },
  };
}

export function installIndex(session: Session, index: string): void {
  placeUntrusted(session.sandboxRepo, `${WORK_DIR}/index`, (draft) => copyIndex(index, draft));
}
