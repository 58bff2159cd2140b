import { posix } from "node:path";
import { ignored } from "../../core/debug.ts";
import { isOmhError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import { type Session, SHELL } from "../../core/session.ts";
import { readUntrusted } from "../../core/untrusted.ts";
import { isUnder } from "../../git/raw.ts";
import { homeOf } from "../../harness/places.ts";
import { readRecord } from "../../session/records.ts";
import { addedExcludes } from "../../workspace/excludes.ts";

/** The weaker first, as git reads them. */
const CONFIGS = [
  `${GUEST.home}/.config/git/config`,
  `${GUEST.home}/.gitconfig`,
  `${GUEST.sandboxRepo}/config`,
];
const EXCLUDES_FILE = /^\s*excludesfile\s*=\s*"?(.*?)"?\s*$/gim;

/** What git in the sandbox ignores beyond the project's and the user's lists, as the text of an ignore file. */
export function agentExcludes(session: Session): string {
  const mounts = [
    [GUEST.home, homeOf(session, readRecord(session)?.harness ?? SHELL)],
    [GUEST.work, session.worktree],
    [GUEST.sandboxRepo, session.sandboxRepo],
  ] as const;
  const read = (path: string) => {
    const [target, source] = mounts.find(([folder]) => isUnder(path, folder)) ?? [];
    try {
      return (target && source && readUntrusted(source, posix.relative(target, path))?.toString()) || "";
    } catch (error) {
      // A link cannot be followed from here, and then nothing is left out.
      if (!isOmhError(error)) throw error;
      ignored(error);
      return "";
    }
  };
  const named = CONFIGS.flatMap((config) => [...read(config).matchAll(EXCLUDES_FILE)]).at(-1)?.[1];
  const file = posix.resolve(GUEST.work, (named ?? "~/.config/git/ignore").replace(/^~(?=\/)/, GUEST.home));
  return [read(file), ...addedExcludes(session)].join("\n").trim();
}
