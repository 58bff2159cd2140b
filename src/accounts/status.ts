import { isOmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { printableLine } from "../core/text.ts";
import type { Fault } from "../gateway/guest/grant.ts";
import type { Adapter } from "../harness/adapter.ts";
import { type BaseUrls, hostOf, isSameHost } from "./base-url.ts";
import { type Credential, chooseCredential, environmentKeys, NO_CREDENTIAL } from "./credential.ts";
import { type Account, accountIn } from "./guest/account.ts";
import type { KeptLogin } from "./guest/kept.ts";
import { wantsInside } from "./held.ts";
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

const faultsIn = (account: Account | undefined) => Object.values(account?.faults ?? {});
const told = ({ reason, isFinal }: Fault) =>
  `${isFinal ? "was refused renewal" : "could not be renewed yet"}: ${reason}`;

export function describeAccount(adapter: Adapter, account: Account): string {
  const { key, baseUrl, savedAt } = account;
  if (key) return describeKey(adapter, key, baseUrl);
  const place = `${wantsInside(adapter, account) ? "inside" : "outside"} the sandbox`;
  return [`since ${savedAt.slice(0, 10)}`, place, ...faultsIn(account).map(told)].join(", ");
}

/** A sentence for each of a session's logins whose last renewal failed. */
export function renewalFaults(
  harness: string,
  account: string | undefined,
  logins: { account?: KeptLogin | undefined; servers?: KeptLogin },
): string[] {
  const of = (login: KeptLogin | undefined, subject: string, command: string) =>
    faultsIn(login && accountIn(login.folder)).map(
      (fault) =>
        `${subject} ${printableLine(told(fault))}${fault.isFinal ? `\nLog in again: ${command}` : ""}`,
    );
  return [
    ...of(logins.account, `${harness}'s login ${account}`, `omh auth ${harness} ${account}`),
    ...of(logins.servers, "a login to an MCP server", `omh auth mcp <name> ${harness}`),
  ];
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
  const servers = repo && accountIn(serverLoginFolder(repo, harness));
  const detail = ["for this repository", ...faultsIn(servers).map(told)].join(", ");
  if (servers) others.push({ harness, account: null, kind: "mcp", detail, chosen: true });
  return [...stored, ...others];
}
