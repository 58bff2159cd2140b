import { setTimeout as sleep } from "node:timers/promises";
import { digest } from "../../core/digest.ts";
import { OmhError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import { readUntrusted } from "../../core/untrusted.ts";
import { branchRef, WORK_DIR } from "../../git/layout.ts";
import { GUEST_PROFILE } from "../../harness/places.ts";
import { call } from "../../sandbox/call.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { LARGEST_INDEX } from "../../workspace/sandbox-repo/index-file.ts";

const PATIENCE_MS = 10_000;
const POLL_MS = 200;

interface SharedFile {
  /** The mount's folder on the host, and its place in the sandbox. */
  source: string;
  target: string;
  name: string;
}

/** The staged profile holds the user's guards. A sync changes the git files along with the worktree, so they stand for it. */
function sharedFiles({ session, plan }: Sandbox): SharedFile[] {
  const names: Record<string, string[]> = {
    [GUEST_PROFILE]: ["hooks.sh", "manifest.json"],
    [GUEST.sandboxRepo]: [`${WORK_DIR}/index`, branchRef(session)],
  };
  return plan.mounts.flatMap((mount) =>
    mount.kind === "bind" ? (names[mount.target] ?? []).map((name) => ({ ...mount, name })) : [],
  );
}

function digestOnHost({ source, name }: SharedFile): string | null {
  const content = readUntrusted(source, name, LARGEST_INDEX);
  return content ? digest(content) : null;
}

/**
 * A virtual machine's file sharing can go on serving what a file held before the host wrote it. This waits until the
 * sandbox reads what the host does.
 */
export async function requireFreshShare(sandbox: Sandbox, patienceMs = PATIENCE_MS): Promise<void> {
  const files = sharedFiles(sandbox);
  const paths = files.map(({ target, name }) => `${target}/${name}`);
  for (const deadline = performance.now() + patienceMs; ; await sleep(POLL_MS)) {
    const seen = await call(guestOf(sandbox), "digestFiles", { paths });
    const stale = files.findIndex((file, at) => digestOnHost(file) !== seen[at]);
    if (stale < 0) return;
    const { id } = sandbox.session;
    if (performance.now() > deadline)
      throw new OmhError("sandbox_failed", `${id}'s sandbox sees an out-of-date copy of ${paths[stale]}`, {
        remedy: `Restart the container engine, whose file sharing has kept it, and try again. The work of ${id} is safe on this machine.`,
      });
  }
}
