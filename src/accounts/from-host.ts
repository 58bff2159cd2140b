import { readFileSync } from "node:fs";
import { OmhError, UsageError } from "../core/errors.ts";
import { GUEST } from "../core/paths.ts";
import type { Reporter } from "../core/reporter.ts";
import { isTree, type Tree, valueAt } from "../core/tree.ts";
import type { Adapter } from "../harness/adapter.ts";
import { onHost, readNative } from "../harness/transfer/host.ts";
import { reading, statSource } from "../profile/source.ts";
import { askForBaseUrl, baseUrlFor, type Hints, hostOf, isSameHost, variableOf } from "./base-url.ts";
import { type HomeReader, loginIn, type Secret } from "./capture.ts";
import { environmentKeys } from "./credential.ts";
import { withoutRotating } from "./guest/tokens.ts";
import { isSubscription, providerOf, type StoredKey } from "./keys.ts";

const readHost: HomeReader = (path) => {
  const file = onHost(`~/${path}`);
  return statSource(file)?.isFile() ? reading(file, () => readFileSync(file)) : undefined;
};

/** An address that the harness on this machine is pointed at, and the provider that it is for, if that is said. */
interface Redirection {
  provider: string | undefined;
  url: string;
}

function redirectionsAt(settings: Tree, path: string): Redirection[] {
  const [above = "", below] = path.split(".*.");
  const found = valueAt(settings, above);
  const pairs: [string | undefined, unknown][] =
    below && isTree(found)
      ? Object.entries(found).map(([name, table]) => [name, valueAt(table, below)])
      : [[undefined, found]];
  return pairs.flatMap(([provider, url]) => (typeof url === "string" && url ? [{ provider, url }] : []));
}

async function redirectionsOf({ settings, auth, providers }: Adapter): Promise<Redirection[]> {
  if (!settings || auth["base-url-settings"].length === 0) return [];
  const file = onHost(settings.replace(GUEST.home, "~"));
  const files = file.endsWith(".json") ? [file, `${file}c`] : [file];
  const trees = await Promise.all(files.map(readNative));
  return trees
    .flatMap((tree = {}) => auth["base-url-settings"].flatMap((path) => redirectionsAt(tree, path)))
    .filter(({ url }) => !providers.some((provider) => isSameHost(url, provider["base-url"])));
}

function bound(adapter: Adapter, key: StoredKey, hints: Hints, redirections: Redirection[]): Secret {
  const provider = providerOf(adapter, key.variable);
  const baseUrl = baseUrlFor(adapter, key, hints);
  const isCertain = hints.given || isSubscription(key) || !isSameHost(baseUrl, provider["base-url"]);
  const [other] = isCertain ? [] : redirections;
  if (other)
    throw askForBaseUrl(provider, other.url, `${adapter.name}'s settings on this machine name the first`);
  return { key, baseUrl };
}

/** What of this machine's own login can be copied without logging either side out, or reaching the wrong host. */
export async function loginOnHost(adapter: Adapter, hints: Hints, reporter: Reporter): Promise<Secret> {
  const { name, auth, providers } = adapter;
  const redirections = await redirectionsOf(adapter);
  const named = providers.flatMap((provider) => {
    const url = hints.named[variableOf(provider)];
    return url && !isSameHost(url, provider["base-url"]) ? [{ provider: provider.name, url }] : [];
  });
  const copied = (whole: Tree) => {
    const tables = Object.entries(auth.rotates ? withoutRotating(whole) : whole).filter(([table]) => {
      const other = [...redirections, ...named].find(({ provider }) => provider === table);
      if (other)
        reporter.warn(
          `left out ${table}, which is for ${hostOf(other.url)}. Store it by itself: omh auth set ${name} <account> --base-url <url>`,
        );
      return !other;
    });
    return Object.fromEntries(tables);
  };
  const found = loginIn(adapter, readHost, copied);
  if (found?.files && hints.given !== undefined)
    throw new UsageError(`--base-url is for a key, and ${name} has a login here`, "Leave --base-url out.");
  if (found?.files) return found;
  const key = found?.key ?? environmentKeys(adapter)[0];
  if (key) return bound(adapter, { variable: key.variable, value: key.value }, hints, redirections);
  const hasRotating = loginIn(adapter, readHost) && !loginIn(adapter, readHost, withoutRotating);
  throw new OmhError(
    "no_credential",
    hasRotating
      ? `${name}'s login on this machine has a single-use refresh token, so a copy would log one of the two out`
      : `${name} has no login or key on this machine that omh can copy`,
    { remedy: `Give omh a login of its own: omh auth ${name}` },
  );
}
