import type { Session } from "../core/session.ts";
import type { Identity } from "../git/identity.ts";
import { WORK_DIR } from "../git/layout.ts";
import { rawOf } from "../git/raw.ts";
import { textAt } from "../workspace/sandbox-repo/refs.ts";
import type { Capture } from "./capture/capture.ts";

/** What `git add -A` and `git commit` in the sandbox would make, if anything. It concludes a resolved merge. */
export function commitUncommitted(
  session: Session,
  identity: Identity,
  found: Capture,
  subject: string,
): string | undefined {
  const { store, head, merging, tree, files } = found;
  if (files === tree && merging.length === 0) return undefined;
  const prepared =
    merging.length > 0 &&
    textAt(session, `${WORK_DIR}/MERGE_MSG`)
      ?.replace(/^#.*\n?/gm, "")
      .trim();
  const parents = [...new Set([head.commit, ...merging])];
  return identity.draft(store, { tree: files, parents, message: rawOf(prepared || subject) });
}
