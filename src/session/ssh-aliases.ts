import { join } from "node:path";
import { userHome } from "../core/context.ts";
import { readText, writeAtomic } from "../core/files.ts";
import type { Repo } from "../core/session.ts";
import { withLock } from "../home/lock.ts";

export const aliasFile = (): string => join(userHome(), ".ssh", "config.d", "omh");

/** Matches every session of a checkout, those made later too. */
export const aliasPattern = (repo: Repo): string => `omh-${repo.key}-s*`;

const HEADING = "# Written by omh s attach, which replaces any change.\n";

/** The file has one block for each checkout. This one's is replaced, or removed, and the others stay. */
export function replaceAliases(repo: Repo, block: string | undefined): Promise<void> {
  return withLock("ssh-config", async () => {
    const before = readText(aliasFile());
    if (before === undefined && block === undefined) return;
    const others = (before?.match(/^Host .*(\n {2}.*)*/gm) ?? []).filter(
      (other) => !other.startsWith(`Host ${aliasPattern(repo)}`),
    );
    const text = `${HEADING}${[...others, ...(block ? [block] : [])].sort().join("\n\n")}\n`;
    if (text !== before) writeAtomic(aliasFile(), text);
  });
}
