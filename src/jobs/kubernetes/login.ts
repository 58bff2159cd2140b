import { setTimeout as sleep } from "node:timers/promises";
import { Keeper } from "../../accounts/guest/keeper.ts";
import { keeperTask } from "../../accounts/keeper/container.ts";
import { needsRenewal, renewInThrowaway } from "../../accounts/login/renew.ts";
import { ignoredAs } from "../../core/debug.ts";
import { makeDirectory } from "../../core/files.ts";
import type { Reporter } from "../../core/reporter.ts";
import { reasonOf } from "../../engine/errors.ts";
import { readGrant } from "../../gateway/grants.ts";
import type { PlanInput } from "../../sandbox/plan/input.ts";

const LOOK_MS = 500;
const RENEW_GAP_MS = 120_000;

/**
 * A pod has no login keeper beside it, so this process does that work until `signal` aborts. It resolves once the
 * session's home has its placeholders, and the grant a token that is fit to use.
 */
export async function holdLogin(input: PlanInput, reporter: Reporter, signal: AbortSignal): Promise<void> {
  const { session, adapter, credential } = input;
  const login = credential.login?.kept;
  if (!adapter || !login) return;
  const task = keeperTask(input, adapter.name);
  makeDirectory(task.home);
  const keeper = new Keeper({ ...task, logins: { account: login } });
  const warn = (error: unknown) => reporter.warn(`its login was not renewed: ${reasonOf(error)}`);
  let renewAt = 0;
  const step = async () => {
    if (performance.now() >= renewAt && needsRenewal(login)) {
      renewAt = performance.now() + RENEW_GAP_MS;
      const request = { repo: session.repo, harness: adapter.name, account: credential.account };
      await renewInThrowaway(request, reporter).catch(warn);
    }
    // Once the grant has been revoked, its tokens must not be written again.
    if (!task.gatewayFile || readGrant(session)) await keeper.step({ renewing: false });
  };
  const go = async () => {
    while (await sleep(LOOK_MS, true, { signal }).catch(ignoredAs(false))) await step();
  };
  await step();
  go().catch(warn);
}
