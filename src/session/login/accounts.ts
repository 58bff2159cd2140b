import { OmhError, UsageError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import type { Secret } from "../../harness/accounts/capture.ts";
import { heldLogin } from "../../harness/accounts/held.ts";
import { MAX_KEY_BYTES, parseKey } from "../../harness/accounts/keys.ts";
import { type Source, sourcesOf } from "../../harness/accounts/status.ts";
import {
  accountFolder,
  accountNames,
  changeAccount,
  DEFAULT_ACCOUNT,
  readAccount,
  requireAccount,
} from "../../harness/accounts/store.ts";
import { type Adapter, loadAdapter } from "../../harness/adapter.ts";
import { adapterNames } from "../../harness/names.ts";
import { rotateKeys } from "../../network/grants.ts";
import { loadSettings } from "../../profile/profile.ts";
import { probeAccount, probeForSeats } from "./probe.ts";

export const NOTHING_STORED = "Log in: omh auth claude\nOr store a key: omh auth set claude";

/** Running sessions follow at once. With no `secret`, the account is removed. */
export async function storeAccount({ name }: Adapter, account: string, secret?: Secret): Promise<void> {
  await changeAccount(accountFolder(name, account), () => secret);
  rotateKeys(name, account, secret?.key ? { [secret.key.variable]: secret.key.value } : {});
}

export interface Stored {
  replaced: boolean;
  /** Whether the harness has other accounts, so that a launch must be told which. */
  hasOthers: boolean;
}

/** With no `secret` it only says what storing one would do. */
export async function addAccount(
  adapter: Adapter,
  account: string,
  secret: Secret | undefined,
): Promise<Stored> {
  const replaced = readAccount(adapter.name, account) !== undefined;
  if (secret) await storeAccount(adapter, account, secret);
  return { replaced, hasOthers: accountNames(adapter.name).some((name) => name !== account) };
}

/** Refuses what could not be stored before `ask` is called, so that nobody types a key in vain. */
export async function keyFor(
  adapter: Adapter,
  account: string,
  variable: string | undefined,
  ask: (maxBytes: number) => Promise<string>,
): Promise<Secret> {
  if (/^(sk-|AIza)/.test(account)) {
    throw new UsageError(
      "that looks like a key, and an argument is no place for one",
      `Give it on standard input: omh auth set ${adapter.name}`,
    );
  }
  readAccount(adapter.name, account);
  return { key: parseKey(adapter, await ask(MAX_KEY_BYTES), variable) };
}

/** Removes the named account, or the only one, and returns its name. */
export async function removeAccount(
  adapter: Adapter,
  named: string | undefined,
  dryRun: boolean,
): Promise<string> {
  const [only = DEFAULT_ACCOUNT, ...more] = accountNames(adapter.name);
  if (!named && more.length > 0) {
    throw new UsageError(
      `${adapter.name} has several accounts: ${[only, ...more].join(", ")}`,
      `Name one: omh auth rm ${adapter.name} ${only}`,
    );
  }
  const account = named ?? only;
  requireAccount(adapter.name, account);
  if (!dryRun) await storeAccount(adapter, account);
  return account;
}

/** The logins and keys of one harness, or of all. */
export function listSources(repo: Repo | undefined, harness: string | undefined): Source[] {
  const { account } = loadSettings(repo);
  return (harness ? [harness] : adapterNames()).flatMap((name) =>
    sourcesOf(loadAdapter(name), repo, account),
  );
}

/** Tests the named account, or else each that is stored and each key of the environment that would be used. */
export async function probeAccounts(
  repo: Repo | undefined,
  { harness, named, dryRun }: { harness: string | undefined; named: string | undefined; dryRun: boolean },
  reporter: Reporter,
) {
  if (harness && named) requireAccount(harness, named);
  const payers = listSources(repo, harness).filter(({ account, kind, chosen }) =>
    named ? account === named : account || (kind === "environment" && chosen),
  );
  const wanted = new Map(
    payers.map((source) => [`${source.harness} ${source.account ?? "(environment)"}`, source]),
  );
  if (wanted.size === 0) throw new OmhError("there is no login or key to test", { remedy: NOTHING_STORED });
  const probes = [];
  for (const [title, { harness, account }] of wanted) {
    reporter.notice(`${dryRun ? "would ask" : "asking"} one short question through ${title}`);
    if (dryRun) continue;
    const adapter = loadAdapter(harness);
    const probe = account && heldLogin(adapter, account) ? probeForSeats : probeAccount;
    probes.push({ harness, account, ...(await probe(adapter, account ?? undefined, repo, reporter)) });
  }
  return probes;
}
