import { existsSync } from "node:fs";
import { listNames } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { plural } from "../core/text.ts";
import { diffTrees } from "../git/changes.ts";
import { carryStage } from "../git/layout.ts";
import { isCurrent, type Ledger, readLedger, requireLedger } from "../git/ledger.ts";
import { underAny } from "../git/raw.ts";
import { type Scratch, withScratch } from "../git/scratch.ts";
import { readCarried } from "../secrets/record.ts";
import { omhPaths } from "../secrets/secrets.ts";
import { isGenerated, readGenerated } from "../work/capture/generated.ts";
import { readBaseline, readUncommitted } from "../work/capture/status.ts";
import { readGiven } from "../workspace/history/given.ts";
import { addedWorktrees, leftBehind, readHead, readSandboxRefs } from "../workspace/sandbox-repo/refs.ts";
import { listIgnored, snapshot } from "../workspace/snapshot.ts";

/** The sandbox has its own copy of what it started from, so this needs nothing of the checkout. */
async function strandedFiles(scratch: Scratch, ledger: Ledger): Promise<string | undefined> {
  const { session } = scratch;
  const [store, carried, generated] = [scratch.view(), readCarried(session), readGenerated(session)];
  const baseline = await readBaseline(scratch, store, ledger, readHead(session).commit);
  const { paths, nested, inSubmodules, passedOver } = await readUncommitted(
    scratch,
    store,
    ledger,
    carried,
    baseline,
  );
  const changes = await diffTrees(store, baseline.tree, await snapshot(scratch, store, baseline.tree, paths));
  const work = [...changes, ...baseline.staging.staged].filter((change) => !isGenerated(generated, change));
  const changed = new Set([...work.map(({ path }) => path), ...nested, ...inSubmodules, ...passedOver]);
  if (changed.size > 0) return plural(changed.size, "changed file");
  const [isSetups, { isOmhs }] = [underAny(generated.ignored), omhPaths(carried)];
  const ignored = (await listIgnored(session)).filter((path) => !isSetups(path) && !isOmhs(path));
  return ignored.length > 0
    ? plural(ignored.length, "ignored file or folder", "ignored files or folders")
    : undefined;
}

/**
 * What a session holds beyond its start, now that its checkout is gone; undefined if nothing. Commits that had
 * landed count too, since their branch went with the checkout, and so do ignored files, since nobody is asked.
 * It throws when it cannot tell.
 */
export async function strandedWork(session: Session): Promise<string | undefined> {
  if (!isCurrent(requireLedger(session)))
    return "files from an earlier omh, which omh cannot compare without the checkout";
  const ledger = readLedger(session);
  const { names } = readGiven(session);
  const refs = [...readSandboxRefs(session)].filter(([name, id]) => names[name] !== id).map(([, id]) => id);
  if (ledger.hasLanded || [...refs, ...leftBehind(session)].some((id) => !ledger.bases.includes(id)))
    return "commits";
  if (addedWorktrees(session).length > 0) return "other git worktrees";
  const files = existsSync(session.worktree)
    ? await withScratch(session, (scratch) => strandedFiles(scratch, ledger))
    : undefined;
  return files ?? (listNames(carryStage(session)).length > 0 ? "carried files" : undefined);
}
