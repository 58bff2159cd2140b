import { context } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import type { Adapter } from "../harness/adapter.ts";
import type { Provider } from "../harness/schema.ts";
import { type BaseUrls, hostOf, isSameHost, variableOf } from "./base-url.ts";
import type { Account } from "./guest/account.ts";
import { placeholderFor } from "./guest/placeholders.ts";
import { loginInside, loginOutside, type SessionLogin, wantsInside } from "./held.ts";
import { isSubscription, looksIssuedBy, providerOf, type StoredKey } from "./keys.ts";
import { accountNames, readAccount, requireAccount } from "./store.ts";

/** An API key or a long-lived token. */
export interface Key {
  variable: string;
  provider: Provider;
  /** The one address that it is sent to. */
  baseUrl: string;
  /** For the gateway alone. */
  value: string;
  /** What the sandbox holds instead. It is no secret, and stays the same when the key is replaced. */
  placeholder: string;
}

/** What pays for a harness's requests. */
export interface Credential {
  account?: string;
  keys?: Key[];
  login?: SessionLogin;
  /** Set for a sandbox in which a login is being made, and no agent runs. */
  isLoggingIn?: true;
  /** The key variables, as the sandbox sees them. */
  env: Record<string, string>;
  /** The providers' addresses, as the sandbox sees them. */
  baseUrls: BaseUrls;
  /** They say who pays, or that nobody does, and where requests go. */
  notices?: string[];
}

export interface CredentialRequest {
  /** From `--account`, or else from the settings. */
  account: string | undefined;
  /** False when the harness itself is not being started, so that a missing login must not stop anything. */
  required: boolean;
  named: BaseUrls;
  /** Whether `[env]` puts a subscription's token in the sandbox, where the harness would send it to any address. */
  hasSubscriptionInside?: boolean;
  /** These have no token inside, whatever the account says. */
  place?: "seat" | "pod" | undefined;
  /** Set where the environment's key already pays for the session, so that no account may take its place. */
  keepsEnvironment?: boolean;
}

export const NO_CREDENTIAL: Credential = { keys: [], env: {}, baseUrls: {} };

/** What the gateway adds for a session, be it a key or a login's token. */
export function keysOf({ keys = [], login }: Credential): Pick<Key, "variable" | "value" | "placeholder">[] {
  const tokens = (login?.routes ?? []).map(({ variable, key, placeholder }) => ({
    variable,
    value: key,
    placeholder,
  }));
  return [...keys, ...new Map(tokens.map((token) => [token.variable, token])).values()];
}

function keyFor(adapter: Adapter, key: StoredKey, baseUrl: string | undefined, account = ""): Key {
  const provider = providerOf(adapter, key.variable, account);
  const placeholder = placeholderFor(key.value, `${adapter.name}/${account}/${key.variable}`);
  return {
    ...key,
    provider,
    placeholder,
    baseUrl: (!isSubscription(key) && baseUrl) || provider["base-url"],
  };
}

/** For each provider, the first that is set in the adapter's order, which is the harness's own. */
export function environmentKeys(adapter: Adapter, named: BaseUrls = {}): Key[] {
  const found = adapter.providers.flatMap((provider) =>
    provider.keys.flatMap((variable) => {
      const value = context().env[variable]?.trim();
      return value ? [keyFor(adapter, { variable, value }, named[variableOf(provider)])] : [];
    }),
  );
  const usualOf = ({ provider }: Key) => provider["base-url"];
  return found.filter((key) => key === found.find((other) => usualOf(other) === usualOf(key)));
}

/** A key's own address replaces the one that the user named for its provider. */
function paidBy(keys: Key[], named: BaseUrls): Credential {
  const own = keys
    .filter(({ provider, baseUrl }) => variableOf(provider) in named || baseUrl !== provider["base-url"])
    .map(({ provider, baseUrl }) => [variableOf(provider), baseUrl]);
  return {
    keys,
    env: Object.fromEntries(keys.map(({ variable, placeholder }) => [variable, placeholder])),
    baseUrls: { ...named, ...Object.fromEntries(own.filter(([variable]) => variable)) },
  };
}

/** What takes the place of the named addresses, for a token that only its own provider may see. */
export function usualBaseUrls({ providers }: Adapter, named: BaseUrls): BaseUrls {
  const replaced = providers.filter((provider) => variableOf(provider) in named);
  return Object.fromEntries(replaced.map((provider) => [variableOf(provider), provider["base-url"]]));
}

/** The variables that name a host which this credential will not go to. */
function overruled({ baseUrls }: Credential, named: BaseUrls): string[] {
  return Object.entries(named).flatMap(([variable, url]) =>
    url === baseUrls[variable] || isSameHost(url, baseUrls[variable] ?? "") ? [] : [variable],
  );
}

/** Adds to the notice each host that is not the default, and each that was named and is not used. */
function withHosts({ providers }: Adapter, credential: Credential, named: BaseUrls): Credential {
  const elsewhere = providers.flatMap((provider) => {
    const url = credential.baseUrls[variableOf(provider)];
    return url && !isSameHost(url, provider["base-url"]) ? [hostOf(url)] : [];
  });
  const unused = overruled(credential, named).map(
    (variable) =>
      `${variable} (${hostOf(named[variable] ?? "")}) is not used: this credential goes to ${hostOf(credential.baseUrls[variable] ?? "")} alone`,
  );
  const sent = elsewhere.length > 0 ? [`model requests go to ${[...new Set(elsewhere)].join(" and ")}`] : [];
  return { ...credential, notices: [...(credential.notices ?? []), ...sent, ...unused] };
}

const variablesOf = (keys: Key[]) => keys.map(({ variable }) => variable).join(" and ");

function fromEnvironment(adapter: Adapter, request: CredentialRequest): Credential {
  const { required, named, hasSubscriptionInside } = request;
  const keys = environmentKeys(adapter, named);
  const credential = paidBy(keys, hasSubscriptionInside ? usualBaseUrls(adapter, named) : named);
  if (keys.length > 0)
    return { ...credential, notices: [`paid by ${variablesOf(keys)} from your environment`] };
  if (!required || adapter.hosts.length === 0) return credential;
  return {
    ...credential,
    notices: [`no login or key is stored for ${adapter.name}. To log in: omh auth ${adapter.name}`],
  };
}

function fromLogin(
  adapter: Adapter,
  account: string,
  stored: Account,
  request: CredentialRequest,
): Credential {
  const isInside = !request.place && wantsInside(adapter, stored);
  const login = isInside
    ? loginInside(adapter, account, stored)
    : loginOutside(adapter, account, stored, request.place === "seat");
  const notices = [
    ...(isInside ? ["its login is inside the sandbox, where the agent can read it"] : []),
    ...(login.leftOut.length > 0
      ? [`left out ${login.leftOut.join(", ")}, which the gateway cannot hold. See: omh auth edit --help`]
      : []),
  ];
  return {
    login,
    notices,
    env: { ...adapter.auth.env, ...login.env },
    baseUrls: usualBaseUrls(adapter, request.named),
  };
}

function fromAccount(adapter: Adapter, account: string, request: CredentialRequest): Credential {
  const stored = requireAccount(adapter.name, account);
  const credential = stored.key
    ? paidBy([keyFor(adapter, stored.key, stored.baseUrl, account)], request.named)
    : fromLogin(adapter, account, stored, request);
  const unused = variablesOf(environmentKeys(adapter));
  const payer = `paid by the account ${account}${unused && `, not by ${unused} from your environment`}`;
  return { ...credential, account, notices: [payer, ...(credential.notices ?? [])] };
}

function unheld(
  { name }: Adapter,
  { login, account }: Credential,
  { place }: CredentialRequest,
): OmhError | undefined {
  if (!login || login.kept.inside || login.routes.length > 0) return undefined;
  const reader =
    place === "seat" ? "in a seat the code under review" : `in the ${place ?? "sandbox"} the agent`;
  return new OmhError(
    "unsupported",
    `the gateway cannot hold ${name}'s login ${account}, and ${reader} could read it`,
    {
      remedy: place
        ? `Store a key: omh auth set ${name} reviews\nThen use it here: omh repo set account reviews`
        : `Store a key: omh auth set ${name} ${account}\nOr let the agent read it: omh auth edit ${name} ${account} --inside`,
    },
  );
}

/** Why a stored key may be meant for another host than it would go to, if there is a reason to think so. */
function doubtAbout(
  adapter: Adapter,
  credential: Credential,
  request: CredentialRequest,
): OmhError | undefined {
  const { account = "", keys: [key] = [] } = credential;
  if (!key || isSubscription(key)) return undefined;
  const [variable] = overruled(credential, request.named);
  const other = variable && `${variable} names ${hostOf(request.named[variable] ?? "")}`;
  const edit = `omh auth edit ${adapter.name} ${account} --base-url`;
  if (!readAccount(adapter.name, account)?.baseUrl && (other || looksIssuedBy(adapter, key) === "no")) {
    const reason = other || `it does not look like one of ${hostOf(key.baseUrl)}`;
    return new OmhError(
      "credential_mismatch",
      `${adapter.name}'s key ${account} was stored without its host, and ${reason}`,
      {
        remedy: `Say once where it goes: ${edit} <url>\nFor the usual provider: ${edit} ${key.provider["base-url"]}`,
      },
    );
  }
  if (!other || request.account !== undefined) return undefined;
  return new OmhError(
    "credential_mismatch",
    `${adapter.name}'s key ${account} is for ${hostOf(key.baseUrl)}, and ${other}`,
    {
      remedy: `Use it there: omh -a ${account} ${adapter.name}\nOr move it to the other: ${edit} <url>`,
    },
  );
}

function choose(adapter: Adapter, request: CredentialRequest): Credential {
  const { required, named } = request;
  const isPaired = (variable: string) =>
    environmentKeys(adapter, named).some(
      ({ provider, baseUrl }) =>
        variableOf(provider) === variable && !isSameHost(baseUrl, provider["base-url"]),
    );
  const [account, ...more] = request.account === undefined ? accountNames(adapter.name) : [request.account];
  if (account === undefined) return fromEnvironment(adapter, request);
  if (more.length > 0) {
    if (Object.keys(named).some(isPaired)) return fromEnvironment(adapter, request);
    if (!required) return NO_CREDENTIAL;
    throw new OmhError(
      "ambiguous",
      `${adapter.name} has several accounts, and none is chosen: ${[account, ...more].join(", ")}`,
      {
        remedy: `For this launch: omh -a ${account} ${adapter.name}\nFor this checkout: omh repo set account ${account}`,
      },
    );
  }
  if (!required && !readAccount(adapter.name, account)) return NO_CREDENTIAL;
  const credential = fromAccount(adapter, account, request);
  if (request.account === undefined && overruled(credential, named).some(isPaired))
    return fromEnvironment(adapter, request);
  const doubt = doubtAbout(adapter, credential, request) ?? unheld(adapter, credential, request);
  if (doubt && required) throw doubt;
  return doubt ? { ...NO_CREDENTIAL, account } : credential;
}

export function chooseCredential(adapter: Adapter, request: CredentialRequest): Credential {
  const credential = request.keepsEnvironment ? fromEnvironment(adapter, request) : choose(adapter, request);
  const isUsed = request.required || credential.keys?.length || credential.login;
  return isUsed ? withHosts(adapter, credential, request.named) : credential;
}
