import { ignored } from "../../core/debug.ts";
import { isOmhError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { diffTrees, pathsOf } from "../../git/changes.ts";
import { listIgnored } from "../../workspace/snapshot.ts";
import { type Capture, survey, withFiles } from "./capture.ts";
import { reading, type WorkContext } from "./context.ts";
import { isGenerated, noteGenerated, readGenerated } from "./generated.ts";

/** Notes what has changed between two captures. A file that had uncommitted work before is still work. */
export async function noteOutput(
  { session, scratch }: WorkContext,
  before: Capture,
  after: Capture,
  ignored: string[] = [],
) {
  const store = scratch.store([before.store.objects, after.store.objects]);
  const earlier = readGenerated(session);
  const work = (await diffTrees(store, after.tree, before.files)).filter(
    (change) => !isGenerated(earlier, change),
  );
  const edited = new Set(pathsOf(work));
  const changes = await diffTrees(store, before.files, after.files);
  noteGenerated(
    session,
    changes.filter(({ path }) => !edited.has(path)),
    ignored,
  );
}

function unlessUnreadable(error: unknown): undefined {
  // Its output then counts as work, which only costs a question.
  if (isOmhError(error)) return ignored(error);
  throw error;
}

/** Runs the project's setup, while no agent does, and notes what it leaves in the worktree. */
export async function notingOutput(session: Session, setup: () => Promise<void>): Promise<void> {
  let running: Promise<void> | undefined;
  await reading(session, async (context) => {
    const look = async () => ({
      found: await withFiles(context, await survey(context)),
      ignored: await listIgnored(session),
    });
    const before = await look();
    running = setup();
    await running;
    const after = await look();
    const earlier = new Set(before.ignored);
    await noteOutput(
      context,
      before.found,
      after.found,
      after.ignored.filter((path) => !earlier.has(path)),
    );
  }).catch(unlessUnreadable);
  await (running ?? setup());
}
