import { inHome } from "../home/layout.ts";
import { filesBelow } from "../profile/entries.ts";
import type { Settings } from "../profile/settings-schema.ts";
import { statSource } from "../profile/source.ts";
import type { Adapter } from "./adapter.ts";

/** A file that one of a harness's own guards needs. */
export interface GuardFile {
  /** Where the guard looks for it, below the home folder. */
  name: string;
  path: string;
  fingerprint: string;
}

export const STAGED_GUARD_FILES = "guard-files";

export const guardFilesFolder = ({ name }: Adapter): string => inHome.guardFiles(name);

/** None where the settings have no hook of the harness's own, as in a seat. */
export function guardFilesOf(adapter: Adapter, { harness }: Pick<Settings, "harness">): GuardFile[] {
  if (!harness[adapter.name]?.[adapter.capabilities.hooks?.key ?? ""]) return [];
  const folder = guardFilesFolder(adapter);
  return filesBelow(folder).map((name) => {
    const path = `${folder}/${name}`;
    const stats = statSource(path);
    return { name, path, fingerprint: `${stats?.size} ${stats?.ctimeMs}` };
  });
}
