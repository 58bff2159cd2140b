import { existsSync } from "node:fs";
import { join } from "node:path";
import { isoNow } from "../core/context.ts";
import { OmhError, UsageError } from "../core/errors.ts";
import { listNames, removeFile } from "../core/files.ts";
import { inHome } from "../home/layout.ts";
import { withLock } from "../home/lock.ts";
import { ACCOUNT_FILE, ACCOUNT_LOCK, type Account, accountStore } from "./guest/account.ts";

export const DEFAULT_ACCOUNT = "default";

const NAME = /^[\p{L}\p{N}][\p{L}\p{N}._@+-]{0,63}$/u;

export function accountFolder(harness: string, name: string): string {
  if (NAME.test(name)) return inHome.accounts(harness, name);
  throw new UsageError(
    "that cannot be the name of an account",
    "Use up to 64 letters, digits and . _ - @ +, such as `work`. A key goes on standard input, never in an argument.",
  );
}

export function accountFile(harness: string, name: string): string {
  return join(accountFolder(harness, name), ACCOUNT_FILE);
}

export function accountNames(harness: string): string[] {
  return listNames(inHome.accounts(harness)).filter(
    (name) => NAME.test(name) && existsSync(accountFile(harness, name)),
  );
}

export function readAccount(harness: string, name: string): Account | undefined {
  return accountStore.read(accountFile(harness, name));
}

export function requireAccount(harness: string, name: string): Account {
  const account = readAccount(harness, name);
  if (account) return account;
  const others = accountNames(harness);
  throw new OmhError("not_found", `${harness} has no account called ${name}`, {
    remedy: `Log in: omh auth ${harness} ${name}${others.length > 0 ? `\nOr choose one of ${others.join(", ")}.` : ""}`,
  });
}

/** Under the lock that a session takes to renew the login. What a newer omh stored is refused, not replaced. */
export function changeAccount(
  folder: string,
  next: (before: Account | undefined) => Omit<Account, "savedAt"> | undefined,
): Promise<void> {
  const file = join(folder, ACCOUNT_FILE);
  const work = async () => {
    const secret = next(accountStore.read(file));
    // The folder stays, because a running session's mount would not follow a new one.
    if (secret) accountStore.write(file, { ...secret, savedAt: isoNow() });
    else removeFile(file);
  };
  return withLock(ACCOUNT_LOCK, work, { directory: folder });
}
