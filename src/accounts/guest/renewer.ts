import { join } from "node:path";
import { messageOf } from "../../core/errors.ts";
import type { Tree } from "../../core/tree.ts";
import type { Fault } from "../../gateway/guest/grant.ts";
import { withLock } from "../../home/lock.ts";
import { ACCOUNT_FILE, ACCOUNT_LOCK, type Account, accountIn, accountStore } from "./account.ts";
import { type KeptLogin, refreshesOf, tokenFile, tokenName } from "./kept.ts";
import { endOf, isDue, type Refresh, RefreshFailed, tokenKeys } from "./refresh.ts";
import { refreshedByHarness } from "./refresh-harness.ts";
import { refreshedByRequest } from "./refresh-request.ts";
import { pick, tokenBytes, tokensIn } from "./tokens.ts";

const FIRST_GAP_MS = 5000;
const LONGEST_GAP_MS = 300_000;
const MAX_REASON = 300;

/** The reason is shown to the user and to the agent, and a harness may quote a token in it. */
function faultOf(error: unknown, file: Tree): Fault {
  const reason = tokensIn(file).reduce(
    (text, [, token]) => text.replaceAll(token, "(a token)"),
    messageOf(error),
  );
  return {
    reason: reason
      .replace(/[\w-]{40,}/g, "(a token)")
      .slice(0, MAX_REASON)
      .trim(),
    isFinal: error instanceof RefreshFailed && error.isFinal,
  };
}

/** Renews stored logins from the store alone. Nothing that a session wrote is read here. */
export class Renewer {
  /** By refresh token, so that a dead one holds up neither the others nor the login that replaces it. */
  private readonly waits = new Map<unknown, { failures: number; until: number }>();

  async renewDue(login: KeptLogin): Promise<void> {
    const account = accountIn(login.folder);
    if (!account) return;
    for (const path of login.tokens) {
      for (const refresh of refreshesOf(login, account, path)) {
        if (!this.isWanted(refresh, tokenFile(account, path))) continue;
        // Under a lock that all repositories share, so that a single-use token is spent once.
        await withLock(ACCOUNT_LOCK, () => this.renew(login, account, path, refresh), {
          directory: login.folder,
        });
      }
    }
  }

  private isWanted(refresh: Refresh, file: Tree): boolean {
    return isDue(refresh, file) && Date.now() >= (this.waits.get(pick(file, tokenKeys(refresh)))?.until ?? 0);
  }

  private async renew(login: KeptLogin, before: Account, path: string, refresh: Refresh): Promise<void> {
    const account = accountIn(login.folder);
    if (account?.savedAt !== before.savedAt) return;
    const [file, keys] = [tokenFile(account, path), tokenKeys(refresh)];
    // Another session has renewed it while this one waited for the lock.
    if (endOf(refresh, file) !== endOf(refresh, tokenFile(before, path))) return;
    const name = tokenName(path, keys);
    const { [name]: _earlier, ...faults } = account.faults ?? {};
    const save = (changes: Partial<Account>) =>
      accountStore.write(join(login.folder, ACCOUNT_FILE), { ...account, ...changes });
    try {
      const next = await (refresh.run
        ? refreshedByHarness(login, account, path, refresh)
        : refreshedByRequest(refresh, file));
      save({ faults, files: { ...account.files, [path]: tokenBytes(path, next).toString("base64") } });
      // A token that lives only minutes is due again at once.
      const halfLife = ((endOf(refresh, next) ?? Infinity) - Date.now()) / 2;
      const gap = Math.max(FIRST_GAP_MS, Math.min(halfLife, LONGEST_GAP_MS));
      if (isDue(refresh, next)) this.waits.set(pick(next, keys), { failures: 0, until: Date.now() + gap });
    } catch (error) {
      const fault = faultOf(error, file);
      save({ faults: { ...faults, [name]: fault } });
      const { failures = 0 } = this.waits.get(pick(file, keys)) ?? {};
      const gap = fault.isFinal ? Infinity : Math.min(FIRST_GAP_MS * 2 ** failures, LONGEST_GAP_MS);
      this.waits.set(pick(file, keys), { failures: failures + 1, until: Date.now() + gap });
    }
  }
}
