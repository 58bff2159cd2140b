import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { accessTokens } from "../../harness/accounts/held.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { keepLogins, stopKeeper } from "./keeper.ts";
import { withBareSandbox } from "./scratch.ts";

/** A seat has no refresh token and no way to where one is spent, so a sandbox with no project renews for it. */
export async function renewIfDue(
  adapter: Adapter,
  account: string,
  repo: Repo | undefined,
  reporter: Reporter,
): Promise<void> {
  if (!accessTokens(adapter, account).some(({ isDue }) => isDue)) return;
  await withBareSandbox({ repo, harness: adapter.name, account }, reporter, async (sandbox) => {
    await keepLogins(sandbox, reporter);
    await stopKeeper(sandbox);
  });
}
