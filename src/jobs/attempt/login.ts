import { accountIn } from "../../accounts/guest/account.ts";
import { gatewayTokens } from "../../accounts/guest/kept.ts";
import { renewalFaults } from "../../accounts/status.ts";
import { hasExpired } from "../../gateway/guest/tokens.ts";
import { Deferral } from "../faults.ts";
import { eventsOf } from "../store/events.ts";
import type { Attempt } from "./attempt.ts";
import type { JobSandbox } from "./runner.ts";

/** A harness would only say that it could not authenticate. */
export function requireLiveLogin({ input: { adapter, credential } }: JobSandbox): void {
  const login = credential.login?.kept;
  const account = login && accountIn(login.folder);
  const token = account && Object.values(gatewayTokens(login, account)).find(hasExpired);
  if (!token) return;
  const end = new Date(token.expiresAt ?? 0).toISOString();
  throw new Deferral(
    "runtime_auth",
    `the login ${credential.account} expired at ${end}, and could not be renewed`,
    {
      evidence: token.fault?.reason,
      remedy: `Log in again: omh auth ${adapter?.name} ${credential.account}`,
    },
  );
}

/** A job may end well on a token that has minutes left, after its renewal has failed. */
export async function watchingLogin(
  attempt: Attempt,
  sandbox: JobSandbox,
  work: () => Promise<void>,
): Promise<void> {
  const { account, login } = sandbox.input.credential;
  try {
    await work();
  } finally {
    const { id, runtime } = attempt.job;
    const [fault] = renewalFaults(runtime, account, { account: login?.kept });
    if (fault && !eventsOf(attempt.store, id).some(({ kind }) => kind === "credential_degraded"))
      attempt.event("credential_degraded", fault);
  }
}
