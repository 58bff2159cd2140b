import { context } from "../core/context.ts";
import { UsageError } from "../core/errors.ts";
import { endpointOf, entryFor, sameEndpoint, withoutLogin } from "../gateway/guest/hosts.ts";
import type { Adapter } from "../harness/adapter.ts";
import type { Provider } from "../harness/schema.ts";
import type { Account } from "./guest/account.ts";
import { beginningOf, isSubscription, looksIssuedBy, providerOf, type StoredKey } from "./keys.ts";

/** The addresses that the user has given in place of the providers' own, by their variables. */
export type BaseUrls = Record<string, string>;

export const variableOf = (provider: Provider): string => provider["base-url-variable"] ?? "";

/** All of an address that is shown, since its path may hold a secret. */
export function hostOf(url: string): string {
  const endpoint = endpointOf(url);
  return endpoint ? entryFor(endpoint) : "an address that is not a URL";
}

export function isSameHost(url: string, other: string): boolean {
  const endpoint = endpointOf(other);
  return endpoint !== undefined && sameEndpoint(endpointOf(url), endpoint);
}

/** The shell's keys for the provider whose address is in this variable. */
function shellKeys({ providers }: Adapter, variable: string): string[] {
  const names = providers.filter((provider) => variableOf(provider) === variable).flatMap(({ keys }) => keys);
  return names.flatMap((name) => {
    const value = context().env[name]?.trim();
    return value && !isSubscription({ variable: name, value }) ? [value] : [];
  });
}

/** `[env]` comes before the shell, unless the shell has a key to go with its address. */
export function namedBaseUrls(adapter: Adapter, settings: Record<string, string>): BaseUrls {
  const entries = adapter.providers.map(variableOf).flatMap((variable) => {
    const [own, shell] = [settings[variable], context().env[variable]];
    const url = shellKeys(adapter, variable).length > 0 ? shell || own : own || shell;
    return url ? [[variable, withoutLogin(url.trim())]] : [];
  });
  return Object.fromEntries(entries);
}

export function askForBaseUrl(provider: Provider, other: string, because: string): UsageError {
  return new UsageError(
    `omh cannot tell whether this key is for ${hostOf(other)} or ${hostOf(provider["base-url"])}: ${because}`,
    `Run it again with --base-url and the key's address, such as --base-url ${provider["base-url"]}`,
  );
}

function checked(provider: Provider, key: StoredKey, given: string): string {
  const url = URL.parse(given);
  if (!url || !endpointOf(url) || url.username || url.password) {
    throw new UsageError(
      "--base-url takes an http or https address with no login in it",
      `For example: --base-url ${provider["base-url"]}`,
    );
  }
  if (!isSubscription(key)) return given;
  if (isSameHost(given, provider["base-url"])) return provider["base-url"];
  throw new UsageError(
    `a subscription's token goes to ${hostOf(provider["base-url"])} alone`,
    `Store a key that ${hostOf(given)} issued instead.`,
  );
}

export interface Hints {
  /** From `--base-url`. */
  given: string | undefined;
  named: BaseUrls;
  /** What the key replaces. */
  before?: Account | undefined;
}

/** The one address that a key will be sent to, settled as it is stored. A doubt is put to the user. */
export function baseUrlFor(adapter: Adapter, key: StoredKey, { given, named, before }: Hints): string {
  const provider = providerOf(adapter, key.variable);
  const usual = provider["base-url"];
  if (given !== undefined) return checked(provider, key, given);
  if (isSubscription(key)) return usual;
  const url = named[variableOf(provider)];
  if (url) {
    const others = shellKeys(adapter, variableOf(provider));
    if (others.length === 0 || others.includes(key.value) || isSameHost(url, usual))
      return checked(provider, key, url);
    if (looksIssuedBy(adapter, key) === "surely") return usual;
    throw askForBaseUrl(provider, url, `your environment has another key for ${variableOf(provider)}`);
  }
  if (!before?.key || !before.baseUrl) return usual;
  if (
    isSameHost(before.baseUrl, usual) ||
    adapter.providers.some((one) => one["base-url"] === before.baseUrl)
  )
    return usual;
  if (before.key.variable === key.variable && beginningOf(before.key.value) === beginningOf(key.value))
    return before.baseUrl;
  throw askForBaseUrl(provider, before.baseUrl, "it is not like the key that it replaces");
}
