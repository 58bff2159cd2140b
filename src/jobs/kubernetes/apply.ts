import { isUtf8 } from "node:buffer";
import {
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  symlinkSync,
} from "node:fs";
import { join, posix } from "node:path";
import * as z from "zod/mini";
import { isGitFolder } from "../../access/unpack.ts";
import { OmhError } from "../../core/errors.ts";
import { makeDirectory, removeAll } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import { inFolder, kindAt, readUntrusted } from "../../core/untrusted.ts";
import { bytesOf, isUnder, textOf } from "../../git/raw.ts";
import { type Change, POD, type Root } from "../../guest/pod/places.ts";
import { below, entriesIn, stampOf } from "../../guest/pod/survey.ts";
import { type HostRoot, keyOf, type Sent } from "./roots.ts";

const CHANGES = z.array(
  z.object({
    root: z.int(),
    path: z.string(),
    kind: z.enum(["file", "link", "folder", "gone"]),
    target: z.optional(z.string()),
  }),
);

const LARGEST_COMPARED = 16 << 20;

const notAllowed = (path: string) =>
  new OmhError(
    "unsafe_file",
    `the pod sent a path that it may not write: ${JSON.stringify(textOf(path).slice(0, 200))}`,
  );

function isAllowed(root: Root, path: string): boolean {
  const names = path.split("/");
  // A character beyond a byte would lose its high bits, and could become a dot or a slash.
  const isRaw = bytesOf(path).toString("latin1") === path && !path.includes("\0");
  const isPlain = isRaw && names.every((name) => !["", ".", ".."].includes(name));
  // The worktree's `.git` leads the user's own git to its repository.
  const isLink = root.target === GUEST.work && isGitFolder(textOf(names[0] ?? ""));
  return isPlain && !isLink && !root.covered.some((mountpoint) => isUnder(path, mountpoint));
}

/** Calls `use` with a name for a raw path whose parent is a real folder. */
function atEntry(root: string, path: string, use: (entry: Buffer) => void): void {
  const parent = posix.dirname(path);
  if (isUtf8(bytesOf(parent)))
    inFolder(root, textOf(parent), (folder) => use(below(folder, posix.basename(path))));
  else use(below(root, path));
}

/** Reading a session here links its git objects, which changes their stamps. Their content is fixed by their names. */
const isObject = ({ target }: Root, path: string) => target === GUEST.sandboxRepo && isUnder(path, "objects");

/** Whether an entry, and all that is in it, is still what the pod was sent. */
function isAsSent(root: HostRoot, path: string, sent: Sent): boolean {
  const stamp = stampOf(below(root.source, path));
  const inside = stamp === "folder" ? [...entriesIn(root.source, new Set(), path)] : [];
  const isSame = (inner: string, its: string | undefined) =>
    isObject(root, inner) ? keyOf(root, inner) in sent : its === sent[keyOf(root, inner)];
  return isSame(path, stamp) && inside.every(([inner, its]) => isSame(inner, its));
}

/** Both sides may have made the same change, or an earlier fetch may have come this far. */
function isAlready(root: string, { path, kind, target }: Change, content: string): boolean {
  const found = lstatSync(below(root, path));
  if (kind === "folder") return found.isDirectory();
  if (kind === "link") return found.isSymbolicLink() && readlinkSync(below(root, path), "latin1") === target;
  if (kind === "gone" || !found.isFile() || found.size > LARGEST_COMPARED) return false;
  const { size, mode } = lstatSync(content);
  const isAlike = size === found.size && (mode & 0o100) === (found.mode & 0o100);
  return isAlike && Boolean(readUntrusted(root, textOf(path))?.equals(readFileSync(content)));
}

/** What was moved there earlier may be a link, and is neither followed nor replaced. */
function moveAside(entry: Buffer, aside: string, path: string): void {
  const move = (folder: string) => {
    const place = below(folder, posix.basename(path));
    if (lstatSync(place, { throwIfNoEntry: false })) throw notAllowed(path);
    renameSync(entry, place);
  };
  makeDirectory(aside);
  inFolder(aside, textOf(posix.dirname(path)), move, true);
}

/**
 * Makes the host's folders match a pod's, from an archive unpacked in `dock`. No link is followed, and it can be
 * repeated. What has changed here since it was `sent` is moved into `aside`, not overwritten, and its paths returned.
 */
export function applyChanges(dock: string, roots: HostRoot[], sent: Sent, aside: string): string[] {
  const read = CHANGES.safeParse(JSON.parse(`${readUntrusted(dock, POD.changes) ?? "null"}`));
  if (!read.success)
    throw new OmhError("unsafe_file", "the pod sent no list of its changes that omh can read");
  const steps = read.data.map((change, number) => {
    const root = roots.find(({ index }) => index === change.root);
    if (!root || !isAllowed(root, change.path)) throw notAllowed(change.path);
    return { root, change, content: join(dock, `${number}`) };
  });
  const replaceable = { ...sent };
  const moved: string[] = [];

  function clear(root: HostRoot, path: string, entry: Buffer): void {
    if (isAsSent(root, path, replaceable)) {
      removeAll(entry);
      return;
    }
    const place = posix.join(root.target.slice(1), path);
    moveAside(entry, aside, place);
    moved.push(place);
  }

  function apply(root: HostRoot, change: Change, content: string): void {
    const { path, kind, target = "" } = change;
    const parent = posix.dirname(path);
    if (parent !== "." && kindAt(root.source, parent) !== "folder") {
      if (kind === "gone") return;
      apply(root, { ...change, path: parent, kind: "folder" }, content);
    }
    atEntry(root.source, path, (entry) => {
      if (lstatSync(entry, { throwIfNoEntry: false })) {
        if (isAlready(root.source, change, content)) return;
        clear(root, path, entry);
      }
      if (kind === "folder") mkdirSync(entry);
      if (kind === "link") symlinkSync(bytesOf(target), entry);
      if (kind === "file") copyFileSync(content, entry, constants.COPYFILE_EXCL);
      replaceable[keyOf(root, path)] = stampOf(entry) ?? "";
    });
  }

  for (const { root, change, content } of steps) apply(root, change, content);
  return moved;
}
