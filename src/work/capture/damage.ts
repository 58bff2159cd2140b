import { OmhError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { GitError } from "../../git/run.ts";
import { takeFilesInstead } from "../../workspace/sandbox-repo/refs.ts";

export class Damaged extends OmhError {
  constructor(session: Session, evidence: string | undefined) {
    super("repository_damaged", `the sandbox's repository of ${session.id} has missing or damaged objects`, {
      evidence,
      remedy: `Nothing has landed. You can still ${takeFilesInstead(session)}`,
    });
  }
}

export function asDamage(session: Session, error: unknown): never {
  throw error instanceof GitError && !error.isDiskFull ? new Damaged(session, error.evidence) : error;
}
