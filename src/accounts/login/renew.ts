import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { accountIn } from "../guest/account.ts";
import { type KeptLogin, refreshesOf, tokenFile } from "../guest/kept.ts";
import { isDue } from "../guest/refresh.ts";
import { withBareSandbox } from "./scratch.ts";

export function needsRenewal(login: KeptLogin): boolean {
  const account = accountIn(login.folder);
  return login.tokens.some(
    (path) =>
      account && refreshesOf(login, account, path).some((one) => isDue(one, tokenFile(account, path))),
  );
}

/** For a session with no keeper beside it: a sandbox with no project is given one, for a moment. */
export function renewInThrowaway(
  request: { repo: Repo; harness: string; account: string | undefined },
  reporter: Reporter,
): Promise<void> {
  // Opening the sandbox renews what is due.
  return withBareSandbox({ ...request, purpose: { kind: "account check" } }, reporter, async () => {});
}
