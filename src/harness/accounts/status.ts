import { isOmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { ACCOUNT_FILE, type Account, accountStore } from "../../guest/login/account.ts";
import type { Adapter } from "../adapter.ts";
import { type BaseUrls, hostOf, isSameHost } from "./base-url.ts";
import { type Credential, chooseCredential, environmentKeys, NO_CREDENTIAL } from "./credential.ts";
import { masked, type StoredKey } from "./keys.ts";
import { serverLoginFolder } from "./logins.ts";
import { accountNames, requireAccount } from "./store.ts";

/** One thing that could pay, or open a server. It holds no secret. */
export interface Source {
  harness: string;
  /** Null for what is not a stored account. */
  account: string | null;
  kind: "key" | "login" | "environment" | "mcp" | "unreadable";
  detail: string;
  /** Whether a plain launch here would use it. */
  chosen: boolean;
}

function attempt<T>(work: () => T, otherwise: (fault: string) => T): T {
  try {
    return work();
  } catch (error) {
    if (isOmhError(error)) return otherwise(error.message);
    throw error;
  }
}

/** With its host, where that is not the provider's own. */
export function describeKey({ providers }: Adapter, key: StoredKey, baseUrl: string | undefined): string {
  const usual = providers.find(({ keys }) => keys.includes(key.variable))?.["base-url"] ?? "";
  const host = baseUrl && !isSameHost(baseUrl, usual) ? ` for ${hostOf(baseUrl)}` : "";
  return `${key.variable} ${masked(key.value)}${host}`;
}

export function describeAccount(adapter: Adapter, { key, baseUrl, savedAt }: Account): string {
  return key ? describeKey(adapter, key, baseUrl) : `since ${savedAt.slice(0, 10)}`;
}

function describe(adapter: Adapter, name: string): Pick<Source, "kind" | "detail"> {
  const account = requireAccount(adapter.name, name);
  return { kind: account.key ? "key" : "login", detail: describeAccount(adapter, account) };
}

export function sourcesOf(
  adapter: Adapter,
  repo: Repo | undefined,
  setting: string | undefined,
  named: BaseUrls,
): Source[] {
  const harness = adapter.name;
  const paying = attempt<Credential>(
    () => chooseCredential(adapter, { account: setting, required: true, named }),
    () => NO_CREDENTIAL,
  );
  const stored = accountNames(harness).map((account) => ({
    ...{ harness, account, chosen: account === paying.account },
    ...attempt(
      () => describe(adapter, account),
      (detail) => ({ kind: "unreadable" as const, detail }),
    ),
  }));
  const others = environmentKeys(adapter, named).map((key): Source => {
    const chosen = !paying.account && key.variable in paying.env;
    return {
      harness,
      account: null,
      kind: "environment",
      detail: describeKey(adapter, key, key.baseUrl),
      chosen,
    };
  });
  const servers = repo && accountStore.read(`${serverLoginFolder(repo, harness)}/${ACCOUNT_FILE}`);
  if (servers)
    others.push({ harness, account: null, kind: "mcp", detail: "for this repository", chosen: true });
  return [...stored, ...others];
}
