import { existsSync } from "node:fs";
import { ignored } from "../core/debug.ts";
import type { Repo } from "../core/session.ts";
import { loadSettings } from "../profile/profile.ts";
import type { Settings } from "../profile/settings-schema.ts";

/** A job can outlive its checkout, and then the user's own settings are all that is left. */
export const settingsOf = (repo: Repo): Settings => loadSettings(existsSync(repo.root) ? repo : undefined);

/** For work across repositories, which one checkout's broken settings must not hold up. */
export function settingsIfReadable(repo: Repo): Settings | undefined {
  try {
    return settingsOf(repo);
  } catch (error) {
    ignored(error);
    return undefined;
  }
}
