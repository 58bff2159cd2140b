import { existsSync } from "node:fs";
import { writeAtomic } from "../../core/files.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { poolOf } from "./pool.ts";

/** Once for each checkout, since old commits can hold old secrets. */
export function announceHistory(repo: Repo, reporter: Reporter): void {
  const marker = poolOf(repo, "announced");
  if (existsSync(marker)) return;
  writeAtomic(marker, "");
  reporter.notice(
    'the agent can read trunk\'s whole history, as in any clone, and so any secret that an old commit holds. For new sessions without it, set history = "none": omh repo set history none',
  );
}
