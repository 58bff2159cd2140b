import { OmhError, UsageError } from "../core/errors.ts";
import type { Adapter } from "../harness/adapter.ts";
import type { Provider } from "../harness/schema.ts";
import type { Account } from "./guest/account.ts";

export type StoredKey = NonNullable<Account["key"]>;

export const MAX_KEY_BYTES = 16_384;

/** How the big providers' keys begin, the most particular first. */
const BEGINNINGS = [
  ["sk-ant-oat", ["CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"]],
  ["sk-ant-", ["ANTHROPIC_API_KEY"]],
  ["sk-or-", ["OPENROUTER_API_KEY"]],
  ["sk-", ["OPENAI_API_KEY"]],
  ["AIza", ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"]],
] as const;

export const beginningOf = (value: string) => BEGINNINGS.find(([beginning]) => value.startsWith(beginning));

/** A plan's token, which no other host has any use for. */
export function isSubscription({ variable, value }: StoredKey): boolean {
  return value.startsWith("sk-ant-oat") || variable.endsWith("_OAUTH_TOKEN");
}

export function providerOf({ name, providers }: Adapter, variable: string, account = ""): Provider {
  const provider = providers.find(({ keys }) => keys.includes(variable));
  if (provider) return provider;
  throw new OmhError("unsupported", `${name} takes no key called ${variable}`, {
    remedy: `Store another: omh auth set ${name} ${account}`,
  });
}

/** Whether a key begins as its variable's usual provider's do. Many others begin theirs with a bare `sk-`. */
export function looksIssuedBy(adapter: Adapter, { variable, value }: StoredKey): "surely" | "maybe" | "no" {
  const usual = providerOf(adapter, variable)["base-url"];
  const variables = adapter.providers.flatMap((one) => (one["base-url"] === usual ? one.keys : []));
  const own = BEGINNINGS.filter(([, names]) => names.some((name) => variables.includes(name)));
  const found = own.find((one) => one === beginningOf(value));
  if (found) return found[0] === "sk-" ? "maybe" : "surely";
  return own.length === 0 ? "maybe" : "no";
}

function variableFor({ name, providers }: Adapter, value: string, named: string | undefined): string {
  const variables = providers.flatMap(({ keys }) => keys);
  if (variables.length === 0) {
    throw new OmhError("unsupported", `${name}'s adapter lists no key variable`, {
      remedy: `Log in: omh auth ${name}`,
    });
  }
  const choose = `Say which with --as, one of: ${variables.join(", ")}`;
  if (named !== undefined) {
    if (variables.includes(named)) return named;
    throw new UsageError(`--as does not name one of ${name}'s key variables`, choose);
  }
  const likely = beginningOf(value)?.[1];
  const oneProvider = new Set(providers.map((provider) => provider["base-url"])).size === 1;
  const usual = variables.find((one) => one.endsWith("_API_KEY")) ?? variables[0];
  const variable = likely?.find((one) => variables.includes(one)) ?? (oneProvider ? usual : undefined);
  if (variable) return variable;
  throw new UsageError(`${name} has several providers, and this key does not say whose it is`, choose);
}

/** What was typed or piped in, as a key. No error repeats it. */
export function parseKey(adapter: Adapter, text: string, named?: string): StoredKey {
  const value = text.trim();
  const remedy = `Give the key alone: omh auth set ${adapter.name} < key.txt`;
  if (value === "") throw new OmhError("invalid_input", "no key was given", { remedy });
  if (value.length > MAX_KEY_BYTES)
    throw new OmhError("limit_exceeded", "that is too long to be a key", { remedy });
  if (/[^!-~]|["']|^[A-Z_]+_(KEY|TOKEN)=/.test(value)) {
    throw new OmhError(
      "invalid_input",
      "that is not a key: a key is one word of ASCII, with no quotes and no NAME=",
      {
        remedy,
      },
    );
  }
  return { variable: variableFor(adapter, value, named), value };
}

/** Enough to tell two keys apart. */
export function masked(value: string): string {
  return value.length >= 24 ? `…${value.slice(-4)}` : "…";
}
