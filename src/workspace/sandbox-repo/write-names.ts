import { posix } from "node:path";
import { removeAll } from "../../core/files.ts";
import type { Session } from "../../core/session.ts";
import { inFolder, writeUntrusted } from "../../core/untrusted.ts";
import { branchRef } from "../../git/layout.ts";
import { foldersAbove } from "../../git/raw.ts";
import { lines } from "../../git/run.ts";
import type { Names } from "../history/names.ts";
import { checkedOutRefs, looseRefs, packedRefs } from "./refs.ts";

export function removeFromSandboxRepo({ sandboxRepo }: Session, path: string): void {
  inFolder(sandboxRepo, posix.dirname(path), (folder) => removeAll(`${folder}/${posix.basename(path)}`));
}

/**
 * Sets refs in the sandbox's repository, and returns those that it set. One that the agent has made, moved from
 * its `earlier` value or checked out is left as it is. They are packed, since a project may have thousands of tags.
 */
export function writeNames(session: Session, names: Names, earlier: Names): Names {
  const moved = Object.entries(names).filter(([name, value]) => earlier[name] !== value);
  if (moved.length === 0) return {};
  const packed = packedRefs(session);
  const loose = looseRefs(session);
  const now = new Map([...packed, ...loose]);
  const taken = [branchRef(session), ...checkedOutRefs(session)];
  const folders = new Set([...now.keys(), ...taken].flatMap(foldersAbove));
  const isFree = (name: string) =>
    !taken.includes(name) &&
    !folders.has(name) &&
    !foldersAbove(name).some((folder) => now.has(folder)) &&
    (!now.has(name) || [earlier[name], names[name]].includes(now.get(name)));
  const written = moved.filter(([name]) => isFree(name));
  for (const [name, value] of written) {
    if (value.startsWith("ref: ") || loose.has(name)) writeUntrusted(session.sandboxRepo, name, `${value}\n`);
    else packed.set(name, value);
  }
  writeUntrusted(session.sandboxRepo, "packed-refs", lines([...packed].map(([name, id]) => `${id} ${name}`)));
  return Object.fromEntries(written);
}
