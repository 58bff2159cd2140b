import { join } from "node:path";
import type { Session } from "../../core/session.ts";
import { jsonStore } from "../../core/store.ts";
import type { Edit } from "../../git/changes.ts";

/** What setup and the checks have left in the worktree. It can be made again, so it is nobody's work. */
export interface Generated {
  /** The entry that they left at each raw path, or null where they deleted a file. */
  files: Record<string, string | null>;
  /** The raw paths of the ignored files and folders that they made. */
  ignored: string[];
}

const records = jsonStore<Generated>(1);
const recordOf = (session: Session) => join(session.run, "generated.json");

export const readGenerated = (session: Session): Generated =>
  records.read(recordOf(session)) ?? { files: {}, ignored: [] };

export function noteGenerated(session: Session, edits: Edit[], ignored: string[] = []): void {
  if (edits.length + ignored.length === 0) return;
  const known = readGenerated(session);
  records.write(recordOf(session), {
    files: { ...known.files, ...Object.fromEntries(edits.map(({ path, after }) => [path, after ?? null])) },
    ignored: [...new Set([...known.ignored, ...ignored])],
  });
}

export function isGenerated({ files }: Generated, { path, after }: Edit): boolean {
  return Object.hasOwn(files, path) && files[path] === (after ?? null);
}
