import { posix } from "node:path";
import { GUEST } from "../../core/paths.ts";
import { type Tree, valueAt } from "../../core/tree.ts";
import { readUntrusted } from "../../core/untrusted.ts";
import { expiryAt, hasToken, MAX_TOKEN_FILE_BYTES, parseTokens } from "../../guest/login/tokens.ts";
import { accessTokens } from "../../harness/accounts/held.ts";
import { homeOf } from "../../harness/places.ts";
import { Deferral } from "../faults.ts";
import { holdingLogin } from "../seats/login.ts";
import { eventsOf } from "../store/events.ts";
import type { Workplace } from "./runner.ts";
import type { Shift } from "./shift.ts";

/** The login's files as the sandbox has them now. One that cannot be read counts as blank. */
function loginIn({ session, input: { adapter, credential } }: Workplace): Tree[] {
  if (!adapter || !credential.login) return [];
  return adapter.token.flatMap((path) => {
    try {
      const home = homeOf(session, adapter.name);
      const bytes = readUntrusted(home, posix.relative(GUEST.home, path), MAX_TOKEN_FILE_BYTES);
      return [(bytes && parseTokens(path, bytes)) ?? {}];
    } catch {
      return [];
    }
  });
}

const holdsToken = (place: Workplace) => loginIn(place).some(hasToken);

function expired({ input: { adapter, credential } }: Workplace, end: number, why: string): Deferral {
  const message = `the login ${credential.account} expired at ${new Date(end).toISOString()}, and ${why}`;
  const remedy = `Log in again: omh auth ${adapter?.name} ${credential.account}`;
  return new Deferral("runtime_auth", message, { remedy });
}

/** A harness would only say that it could not authenticate. */
export function requireLiveLogin(place: Workplace): void {
  const { adapter, credential } = place.input;
  if (!adapter || !credential.account) return;
  for (const { ends, canRenew } of credential.decoys ? accessTokens(adapter, credential.account) : []) {
    if (ends <= Date.now())
      throw expired(place, ends, canRenew ? "could not be renewed" : "has no refresh token");
  }
  for (const tree of loginIn(place)) {
    for (const { token, expires } of adapter.auth.refresh) {
      const end = expiryAt(tree, expires) ?? Infinity;
      if (end <= Date.now() && !valueAt(tree, token)) throw expired(place, end, "has no refresh token");
    }
  }
}

/** A harness whose refresh is refused may blank its login, and still end as if all were well. */
export async function watchingLogin(
  shift: Shift,
  place: Workplace,
  work: () => Promise<void>,
): Promise<void> {
  const { adapter, credential } = place.input;
  if (adapter && credential.account && credential.decoys)
    return holdingLogin(shift, adapter, credential.account, work);
  const hadToken = holdsToken(place);
  try {
    await work();
  } finally {
    const { id, runtime } = shift.job;
    if (
      hadToken &&
      !holdsToken(place) &&
      !eventsOf(shift.store, id).some(({ kind }) => kind === "credential_degraded")
    )
      shift.event(
        "credential_degraded",
        `${runtime} lost its login's token during the job. Check it: omh auth probe ${runtime}`,
      );
  }
}
