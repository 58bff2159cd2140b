import { isDeepStrictEqual } from "node:util";
import { giveMasks } from "../../gateway/grants.ts";
import { requireLedger } from "../../git/ledger.ts";
import { inNetFolder } from "../../sandbox/plan/network.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { GIVEN_FILE, givenStore } from "../../secrets/masking/given.ts";
import { updateMasks } from "../../secrets/masks.ts";

/** Tells the gateway what to hide from the model, and the sandbox which of its own values each mark stands for. */
export async function stageMasks({ session, input }: Sandbox, variablesInside: string[]): Promise<void> {
  const baseCommit = requireLedger(session).base.commit;
  const cleared = input.profile.settings.scan_ignore;
  const masks = await updateMasks(session, { baseCommit, cleared, variablesInside });
  if (!masks) return;
  giveMasks(session, masks.hidden);
  const [path, given] = [inNetFolder(session, GIVEN_FILE), { masks: masks.given }];
  if (!isDeepStrictEqual(givenStore.read(path), given)) givenStore.write(path, given);
}
