import { OmhError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { plural } from "../../core/text.ts";
import { diffTrees } from "../../git/changes.ts";
import { inSandbox } from "../../git/harvest/refusals.ts";
import { short } from "../../git/refs.ts";
import { readTurns } from "../../git/turns.ts";
import { requireHere } from "../away.ts";
import { startSandbox } from "../launch/launch.ts";
import { runInSandbox } from "../sandbox/run.ts";
import { requireNoTurn, survey, withFiles } from "./capture.ts";
import { changing } from "./context.ts";

export interface Undoing {
  id: string;
  /** `~2`, or `the start`. */
  to: string;
  files: string[];
}

export function noSuchTurn({ id }: Session, back: number, count: number): never {
  const message =
    count === 0
      ? `${id} has no snapshots yet`
      : `there is no ~${back}: ${id} has ${plural(count, "snapshot")}`;
  throw new OmhError(message, {
    remedy: `One is taken when a turn that changed files ends. See them: omh ${id} log --turns`,
  });
}

/**
 * Puts the files back as a snapshot has them; by default, the last one that differs from them. Commits stay.
 * The sandbox does the writing, so a forged snapshot can reach nothing that the agent could not.
 */
export function undo(
  session: Session,
  wanted: number | undefined,
  dryRun: boolean,
  reporter: Reporter,
): Promise<Undoing> {
  return changing(session, async (context) => {
    requireHere(session);
    const { ledger, secrets } = context;
    await requireNoTurn(session, `omh ${session.id} down`);
    const { store, files } = await withFiles(context, await survey(context));
    const turns = await readTurns(session, store);
    const back = wanted ?? (turns[0]?.tree === files ? 1 : 0);
    const start = back === turns.length && { id: turns.at(-1)?.parents[0], base: ledger.seed.commit };
    const { id, base } = turns[back] ?? (start || {});
    if (!id) return noSuchTurn(session, back, turns.length);
    const to = start ? "the start" : `~${back}`;
    if (base !== (ledger.markers.at(-1) ?? ledger.seed.commit)) {
      throw new OmhError(
        `${to} is from before the last sync, and going back to it would undo the changes of ${ledger.base.name} too`,
        {
          remedy: `Bring back single files: ${inSandbox(session, `git restore --source ${short(id)} -- <path>`)}`,
        },
      );
    }
    const changes = await diffTrees(store, files, id);
    if (!dryRun && changes.length > 0) {
      const command = [`${GUEST.bin}/git-undo`, id, `Undo to ${start ? to : short(id)}`];
      const { code, stderr } = await runInSandbox(await startSandbox(session, reporter), command);
      if (code !== 0) {
        throw new OmhError("the sandbox could not put the files back", {
          evidence: secrets.redact(`${stderr}`),
          remedy: `Put right what git reports there: omh ${session.id} shell`,
        });
      }
    }
    return { id: session.id, to, files: changes.map(({ path }) => secrets.show(path)) };
  });
}
