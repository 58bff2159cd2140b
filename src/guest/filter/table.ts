import { hash } from "node:crypto";
import { join } from "node:path";

/**
 * The user's filters never run in a sandbox, and their keys never enter one. The host runs them and keeps both forms
 * of each file in a folder, in which the sandbox's git looks them up. Both ids are those of blobs.
 */

/** The file that a stored blob stands for. */
export const plainFile = (table: string, storedId: string): string => join(table, "plain", storedId);

/** There is one for each plain file that the table knows. */
export const storedFolder = (table: string, plainId: string): string => join(table, "stored", plainId);

/** What the user's filter made of a plain file at a raw path. Some make another blob of it at every path. */
export const storedFile = (table: string, plainId: string, path: string): string =>
  join(storedFolder(table, plainId), hash("sha256", Buffer.from(path, "latin1")));
