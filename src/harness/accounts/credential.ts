import { digest } from "../../core/digest.ts";
import { OmhError } from "../../core/errors.ts";
import type { Adapter } from "../adapter.ts";
import type { Provider } from "../schema.ts";
import { accountNames, readAccount, requireAccount } from "./store.ts";

/** An API key or a long-lived token. */
export interface Key {
  variable: string;
  provider: Provider;
  /** Where it may be sent: the provider's address, unless the host's environment names another. */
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
  /** Whether the harness uses its own login, whose files the sandbox holds or is about to. */
  login?: true;
  /** Set where `keys` are a login's access tokens: its files, by their path, with placeholders in them. */
  decoys?: Record<string, string>;
  /** The key variables, as the sandbox sees them. */
  env: Record<string, string>;
  /** Says who pays, or that nobody does. */
  notice?: string;
}

export interface CredentialRequest {
  /** From `--account`, or else from the settings. */
  account: string | undefined;
  /** False when the harness itself is not being started, so that a missing login must not stop anything. */
  required: boolean;
}

export const NO_CREDENTIAL: Credential = { keys: [], env: {} };

/** For a sandbox in which a login is being made. */
export const NEW_LOGIN: Credential = { ...NO_CREDENTIAL, login: true };

export function placeholderFor(value: string, seed: string): string {
  // Some harnesses tell a subscription's token from a key by how it begins.
  return `${/^sk-ant-oat\d\d-/.exec(value)?.[0] ?? ""}omh-placeholder-${digest(seed, 24)}`;
}

function keyFor(adapter: Adapter, variable: string, value: string, account = ""): Key {
  const provider = adapter.providers.find(({ keys }) => keys.includes(variable));
  if (!provider) {
    throw new OmhError(`${adapter.name} takes no key called ${variable}`, {
      remedy: `Store another: omh auth set ${adapter.name} ${account}`,
    });
  }
  const baseUrl = process.env[provider["base-url-variable"] ?? ""] || provider["base-url"];
  const placeholder = placeholderFor(value, `${adapter.name}/${account}/${variable}`);
  return { variable, provider, baseUrl, value, placeholder };
}

/** The first that is set for each address, since a harness that finds two must not be left to choose. */
export function environmentKeys(adapter: Adapter): Key[] {
  const found = adapter.providers
    .flatMap(({ keys }) => keys)
    .flatMap((variable) => {
      const value = process.env[variable]?.trim();
      return value ? [keyFor(adapter, variable, value)] : [];
    });
  return found.filter((key) => key === found.find(({ baseUrl }) => baseUrl === key.baseUrl));
}

function paidBy(keys: Key[]): Credential {
  return { keys, env: Object.fromEntries(keys.map(({ variable, placeholder }) => [variable, placeholder])) };
}

const variablesOf = (keys: Key[]) => keys.map(({ variable }) => variable).join(" and ");

function fromEnvironment(adapter: Adapter, required: boolean): Credential {
  const keys = environmentKeys(adapter);
  if (keys.length > 0)
    return { ...paidBy(keys), notice: `paid by ${variablesOf(keys)} from your environment` };
  if (!required || adapter.hosts.length === 0) return NO_CREDENTIAL;
  return {
    ...NO_CREDENTIAL,
    notice: `no login or key is stored for ${adapter.name}. To log in: omh auth ${adapter.name}`,
  };
}

function fromAccount(adapter: Adapter, account: string): Credential {
  const { key } = requireAccount(adapter.name, account);
  const unused = variablesOf(environmentKeys(adapter));
  return {
    ...(key
      ? paidBy([keyFor(adapter, key.variable, key.value, account)])
      : { login: true, env: adapter.auth.env }),
    account,
    notice: `paid by the account ${account}${unused && `, not by ${unused} from your environment`}`,
  };
}

export function chooseCredential(adapter: Adapter, { account, required }: CredentialRequest): Credential {
  if (account !== undefined) {
    return required || readAccount(adapter.name, account) ? fromAccount(adapter, account) : NO_CREDENTIAL;
  }
  const [only, ...more] = accountNames(adapter.name);
  if (only === undefined) return fromEnvironment(adapter, required);
  if (more.length === 0) return fromAccount(adapter, only);
  if (!required) return NO_CREDENTIAL;
  throw new OmhError(
    `${adapter.name} has several accounts, and none is chosen: ${[only, ...more].join(", ")}`,
    {
      remedy: `For this launch: omh -a ${only} ${adapter.name}\nFor this checkout: omh repo set account ${only}`,
    },
  );
}
