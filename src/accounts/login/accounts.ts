import { OmhError, UsageError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { rotateKeys } from "../../gateway/grants.ts";
import { baseUrlsIn } from "../../gateway/trusted-urls.ts";
import { type Adapter, loadAdapter } from "../../harness/adapter.ts";
import { adapterNames } from "../../harness/names.ts";
import { loadSettings } from "../../profile/profile.ts";
import { baseUrlFor } from "../base-url.ts";
import type { Secret } from "../capture.ts";
import type { Account } from "../guest/account.ts";
import { MAX_KEY_BYTES, parseKey } from "../keys.ts";
import { describeAccount, type Source, sourcesOf } from "../status.ts";
import {
  accountFolder,
  accountNames,
  changeAccount,
  DEFAULT_ACCOUNT,
  readAccount,
  requireAccount,
} from "../store.ts";
import { probeEveryRoute } from "./probe.ts";

export const NOTHING_STORED = "Log in: omh auth claude\nOr store a key: omh auth set claude";

/** Running sessions follow at once. Where `next` gives nothing, the account is removed. */
export async function storeAccount(
  { name }: Adapter,
  account: string,
  next: () => Secret | undefined,
): Promise<void> {
  await changeAccount(accountFolder(name, account), next);
  rotateKeys(name, account);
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
  if (secret) await storeAccount(adapter, account, () => secret);
  return { replaced, hasOthers: accountNames(adapter.name).some((name) => name !== account) };
}

/** Refuses what could not be stored before `ask` is called, so that nobody types a key in vain. */
export async function keyFor(
  adapter: Adapter,
  account: string,
  { repo, as, baseUrl }: { repo: Repo | undefined; as?: string; baseUrl?: string },
  ask: (maxBytes: number) => Promise<string>,
): Promise<Secret> {
  if (/^(sk-|AIza)/.test(account)) {
    throw new UsageError(
      "that looks like a key, and an argument is no place for one",
      `Give it on standard input: omh auth set ${adapter.name}`,
    );
  }
  const hints = {
    given: baseUrl,
    named: baseUrlsIn(repo, adapter),
    before: readAccount(adapter.name, account),
  };
  const key = parseKey(adapter, await ask(MAX_KEY_BYTES), as);
  return { key, baseUrl: baseUrlFor(adapter, key, hints) };
}

/** The named account, or the only one. */
function accountCalled(adapter: Adapter, named: string | undefined, verb: string): string {
  const [only = DEFAULT_ACCOUNT, ...more] = accountNames(adapter.name);
  if (!named && more.length > 0) {
    throw new UsageError(
      `${adapter.name} has several accounts: ${[only, ...more].join(", ")}`,
      `Name one: omh auth ${verb} ${adapter.name} ${only}`,
    );
  }
  requireAccount(adapter.name, named ?? only);
  return named ?? only;
}

/** Returns the account's name. */
export async function removeAccount(
  adapter: Adapter,
  named: string | undefined,
  dryRun: boolean,
): Promise<string> {
  const account = accountCalled(adapter, named, "rm");
  if (!dryRun) await storeAccount(adapter, account, () => undefined);
  return account;
}

interface Edit {
  baseUrl?: string | undefined;
  inside?: boolean | undefined;
}

function edited(adapter: Adapter, stored: Account, { baseUrl, inside }: Edit): Account {
  const { name } = adapter;
  if (stored.key && inside === undefined)
    return { ...stored, baseUrl: baseUrlFor(adapter, stored.key, { given: baseUrl, named: {} }) };
  if (stored.key)
    throw new UsageError(
      "a stored key always stays outside the sandbox",
      `Log in: omh auth ${name} --inside`,
    );
  if (baseUrl === undefined) return { ...stored, inside };
  throw new UsageError("a login goes to its own provider alone", `Store a key: omh auth set ${name}`);
}

/** Changes how an account is used, and not its secret. */
export async function editAccount(adapter: Adapter, named: string | undefined, edit: Edit, dryRun: boolean) {
  const account = accountCalled(adapter, named, "edit");
  const next = () => edited(adapter, requireAccount(adapter.name, account), edit);
  const secret = next();
  if (!dryRun) await storeAccount(adapter, account, next);
  return { account, detail: describeAccount(adapter, secret) };
}

/** The logins and keys of one harness, or of all. */
export function listSources(repo: Repo | undefined, harness: string | undefined): Source[] {
  const { account } = loadSettings(repo);
  return (harness ? [harness] : adapterNames())
    .map(loadAdapter)
    .flatMap((adapter) => sourcesOf(adapter, repo, account, baseUrlsIn(repo, adapter)));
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
  if (wanted.size === 0)
    throw new OmhError("no_credential", "there is no login or key to test", { remedy: NOTHING_STORED });
  const probes = [];
  for (const [title, { harness, account }] of wanted) {
    reporter.notice(`${dryRun ? "would ask" : "asking"} one short question through ${title}`);
    if (dryRun) continue;
    probes.push({
      harness,
      account,
      ...(await probeEveryRoute(loadAdapter(harness), account ?? undefined, repo, reporter)),
    });
  }
  return probes;
}
