import { hasExpired } from "../../guest/gateway/tokens.ts";
import { accountIn } from "../../guest/login/account.ts";
import { gatewayTokens } from "../../guest/login/kept.ts";
import { renewalFaults } from "../../harness/accounts/status.ts";
import { Deferral } from "../faults.ts";
import { eventsOf } from "../store/events.ts";
import type { Workplace } from "./runner.ts";
import type { Shift } from "./shift.ts";

/** A harness would only say that it could not authenticate. */
export function requireLiveLogin({ input: { adapter, credential } }: Workplace): void {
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
  shift: Shift,
  place: Workplace,
  work: () => Promise<void>,
): Promise<void> {
  const { account, login } = place.input.credential;
  try {
    await work();
  } finally {
    const { id, runtime } = shift.job;
    const [fault] = renewalFaults(runtime, account, { account: login?.kept });
    if (fault && !eventsOf(shift.store, id).some(({ kind }) => kind === "credential_degraded"))
      shift.event("credential_degraded", fault);
  }
}
