import { createHash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import { bytesOf } from "./raw.ts";

export const hashNameOf = (someId: string): string => (someId.length === 64 ? "sha256" : "sha1");

/** Writes a loose object into a folder that only omh writes. `likeId` is any id of that repository. */
function writeObject(objects: string, type: string, body: Buffer, likeId: string): string {
  const object = Buffer.concat([Buffer.from(`${type} ${body.length}\0`), body]);
  const id = createHash(hashNameOf(likeId)).update(object).digest("hex");
  const file = join(objects, id.slice(0, 2), id.slice(2));
  if (existsSync(file)) return id;
  mkdirSync(join(file, ".."), { recursive: true });
  const draft = join(objects, `tmp_obj_${process.pid}`);
  writeFileSync(draft, deflateSync(object, { level: 1 }));
  renameSync(draft, file);
  return id;
}

/** All of its text is raw. The author and committer are a name, an address and a date. */
export interface NewCommit {
  tree: string;
  parents: string[];
  author: string;
  committer: string;
  message: string;
}

export function writeCommit(
  objects: string,
  { tree, parents, author, committer, message }: NewCommit,
): string {
  const headers = [
    `tree ${tree}`,
    ...parents.map((id) => `parent ${id}`),
    `author ${author}`,
    `committer ${committer}`,
  ];
  const ending = message.endsWith("\n") ? "" : "\n";
  return writeObject(objects, "commit", bytesOf(`${headers.join("\n")}\n\n${message}${ending}`), tree);
}

/** A commit that only gives git a tree where it wants a commit. It is the same whenever it is made. */
export function writePlaceholder(objects: string, tree: string, ...parents: string[]): string {
  const nobody = "omh <omh@omh.invalid> 0 +0000";
  return writeCommit(objects, { tree, parents, author: nobody, committer: nobody, message: "Placeholder" });
}
