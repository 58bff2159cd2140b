import { createHash } from "node:crypto";
import { existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";

export const hashNameOf = (someId: string): string => (someId.length === 64 ? "sha256" : "sha1");

export const AGENT = { name: "omh agent", email: "agent@omh.invalid" };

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

export interface OwnCommit {
  tree: string;
  parents?: string[];
  message: string;
  seconds?: number;
}

/** A commit of omh's own, for the sandbox's repository or for bookkeeping. */
export function writeCommit(objects: string, commit: OwnCommit): string {
  const { tree, parents = [], message, seconds = Math.floor(Date.now() / 1000) } = commit;
  const who = `${AGENT.name} <${AGENT.email}> ${seconds} +0000`;
  const headers = [
    `tree ${tree}`,
    ...parents.map((id) => `parent ${id}`),
    `author ${who}`,
    `committer ${who}`,
  ];
  return writeObject(objects, "commit", Buffer.from(`${headers.join("\n")}\n\n${message}\n`), tree);
}
