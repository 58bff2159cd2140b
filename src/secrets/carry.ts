import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { ignored } from "../core/debug.ts";
import { isOmhError } from "../core/errors.ts";
import { removeFile, writeAtomic } from "../core/files.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { inFolder, kindAt, readUntrusted, writeUntrusted } from "../core/untrusted.ts";
import { carryStage, hostViewOf } from "../git/layout.ts";
import type { AnyLedger } from "../git/ledger.ts";
import { isUnder, rawOf, textOf } from "../git/raw.ts";
import { gitFields } from "../git/run.ts";
import { recordForCheckout } from "./checkout.ts";
import { listOriginals, normalEntry, type Original } from "./originals.ts";
import { type Carried, digestOf, readCarried, remember, writeCarried } from "./record.ts";

/** The digest of the sandbox's copy: undefined if there is none, and empty if it is no plain file. */
function copyDigest(session: Session, path: string): string | undefined {
  try {
    const bytes = readUntrusted(session.worktree, path);
    return bytes && digestOf(bytes);
  } catch (error) {
    if (!isOmhError(error)) throw error;
    ignored(error);
    return "";
  }
}

/** Carried files that the agent changed. Those changes exist nowhere else. */
export function editedCopies(session: Session): string[] {
  const carried = readCarried(session);
  const isEdited = (path: string) => {
    const found = copyDigest(session, path);
    return found !== undefined && !carried.sources.some(({ digest }) => digest === found);
  };
  const filesAt = (path: string): string[] =>
    kindAt(session.worktree, rawOf(path)) === "folder"
      ? (inFolder(session.worktree, path, (name) => readdirSync(name)) ?? []).flatMap((name) =>
          filesAt(`${path}/${name}`),
        )
      : [path];
  return carried.paths.flatMap(filesAt).filter(isEdited);
}

async function trackedAmong(session: Session, { base }: AnyLedger, entries: string[]): Promise<string[]> {
  if (entries.length === 0) return [];
  const args = ["ls-tree", "-r", "-z", "--name-only", "--full-tree", base.commit, "--", ...entries];
  return (await gitFields(hostViewOf(session), args)).map(textOf);
}

/** The entries that have nothing to carry, because all of them is tracked. */
export function trackedEntries({ entries, tracked, files }: Carried): string[] {
  const holds = (paths: string[], entry: string) => paths.some((path) => isUnder(path, entry));
  return entries.filter((entry) => holds(tracked, entry) && !holds(Object.keys(files), entry));
}

function withdraw(session: Session, carried: Carried, path: string): void {
  if (copyDigest(session, path) === carried.files[path]?.digest) {
    inFolder(session.worktree, posix.dirname(path), (folder) =>
      removeFile(`${folder}/${posix.basename(path)}`),
    );
  }
  removeFile(join(carryStage(session), path));
  delete carried.files[path];
}

/** Records and stages an original. It returns the copy to make once that record is safe, if one is due. */
function prepare(session: Session, carried: Carried, original: Original, reporter: Reporter): (() => void)[] {
  const { path, file, mode, signature } = original;
  const known = Object.hasOwn(carried.files, path) ? carried.files[path] : undefined;
  if (known?.signature === signature && kindAt(session.worktree, rawOf(path))) return [];
  const bytes = readFileSync(file);
  const digest = remember(session, carried, { name: path, kind: "file" }, bytes);
  carried.files[path] = { signature, digest };
  const copy = copyDigest(session, path);
  const isEdited = copy !== undefined && copy !== digest && copy !== known?.digest;
  if (isEdited && digest !== known?.digest) {
    reporter.warn(
      `${path} has changed in your checkout, but the sandbox has its own version, which stays. Delete that to get yours.`,
    );
  }
  return [
    () => {
      writeAtomic(join(carryStage(session), path), bytes, mode);
      if (!isEdited && copy !== digest) writeUntrusted(session.worktree, path, bytes, mode);
    },
  ];
}

export interface Cargo {
  entries: readonly string[];
  /** Values passed on from the host's environment. */
  variables: Record<string, string>;
  placed: readonly string[];
}

/** Brings the record up to date, and returns it with the copying that is still to do. */
export async function recordCargo(
  session: Session,
  ledger: AnyLedger,
  cargo: Cargo,
  reporter: Reporter,
): Promise<{ carried: Carried; copy(): void }> {
  const entries = cargo.entries.map(normalEntry);
  const { files, missing } = listOriginals(session.repo.root, entries);
  const carried = readCarried(session);
  const before = JSON.stringify(carried);
  if (`${entries}` !== `${carried.entries}`) {
    Object.assign(carried, { entries, tracked: await trackedAmong(session, ledger, entries) });
  }
  const untracked = files.filter(({ path }) => !carried.tracked.includes(path));
  const wanted = new Set(untracked.map(({ path }) => path));
  // A file that the user deleted stays with the agent; one that is no longer listed does not.
  for (const path of Object.keys(carried.files)) {
    if (!entries.some((entry) => isUnder(path, entry))) withdraw(session, carried, path);
  }
  const copies = untracked.flatMap((original) => prepare(session, carried, original, reporter));
  const paths = entries.flatMap((entry) =>
    carried.tracked.some((path) => isUnder(path, entry)) || missing.includes(entry)
      ? [...wanted].filter((path) => isUnder(path, entry))
      : entry,
  );
  carried.paths = [...new Set([...carried.paths, ...paths])];
  carried.placed = [
    ...new Set([...carried.placed, ...cargo.placed, ...(ledger.hookHelpers ? [ledger.hookHelpers] : [])]),
  ];
  for (const [name, value] of Object.entries(cargo.variables)) {
    remember(session, carried, { name, kind: "variable" }, Buffer.from(value));
  }
  if (JSON.stringify(carried) !== before) writeCarried(session, carried);
  await recordForCheckout(session, reporter);

  const tracked = trackedEntries(carried);
  for (const entry of missing.filter((each) => !tracked.includes(each))) {
    reporter.warn(`carry_in names ${entry}, which your checkout does not have`);
  }
  for (const entry of tracked) {
    reporter.warn(
      `carry_in names ${entry}, which is tracked, so it is not copied and commit needs --skip-carried`,
    );
  }
  return {
    carried,
    copy() {
      for (const copy of copies) copy();
    },
  };
}
