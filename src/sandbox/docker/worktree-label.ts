import { statSync } from "node:fs";
import type { Session } from "../../core/session.ts";
import type { Container } from "../../engine/containers.ts";

// A bind mount follows the inode, so a worktree that was made again is not the one in the container.

const WORKTREE_LABEL = "omh.worktree-inode";

const inodeOf = ({ worktree }: Session) =>
  `${statSync(worktree, { bigint: true, throwIfNoEntry: false })?.ino}`;

export const worktreeLabel = (session: Session): Record<string, string> => ({
  [WORKTREE_LABEL]: inodeOf(session),
});

export function hasWorktree(session: Session, container: Container): boolean {
  const mounted = container.labels[WORKTREE_LABEL];
  return mounted === undefined || mounted === inodeOf(session);
}
