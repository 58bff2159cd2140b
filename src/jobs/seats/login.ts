import { setTimeout as sleep } from "node:timers/promises";
import { reasonOf } from "../../engine/errors.ts";
import { accessTokens } from "../../harness/accounts/held.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { rotateKeys } from "../../network/grants.ts";
import { renewIfDue } from "../../session/login/renew.ts";
import type { Shift } from "../run/shift.ts";

const LOOK_MS = 500;
const RENEW_GAP_MS = 120_000;

/** Runs `work`, and keeps the access token in the gateway current meanwhile, whoever renews it. */
export async function holdingLogin(
  shift: Shift,
  adapter: Adapter,
  account: string,
  work: () => Promise<void>,
): Promise<void> {
  let [given, renewAt] = ["", 0];
  const warn = (error: unknown) => shift.event("warning", `its login was not renewed: ${reasonOf(error)}`);
  async function tend(): Promise<void> {
    if (Date.now() >= renewAt && accessTokens(adapter, account).some(({ isDue }) => isDue)) {
      renewAt = Date.now() + RENEW_GAP_MS;
      await renewIfDue(adapter, account, shift.job.repo, shift.reporter).catch(warn);
    }
    const keys = accessTokens(adapter, account).map(({ at, value }) => [at, { key: value }]);
    // With none, the account has been removed or is now a key, and `omh auth` has told the gateway.
    if (keys.length > 0 && JSON.stringify(keys) !== given)
      rotateKeys(adapter.name, account, Object.fromEntries(keys));
    given = JSON.stringify(keys);
  }

  await tend();
  const done = new AbortController();
  const tending = (async () => {
    while (await sleep(LOOK_MS, true, { signal: done.signal }).catch(() => false)) await tend();
  })().catch(warn);
  try {
    await work();
  } finally {
    done.abort();
    await tending;
  }
}
