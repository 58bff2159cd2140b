import { type BaseUrls, namedBaseUrls } from "../accounts/base-url.ts";
import type { Repo } from "../core/session.ts";
import type { Adapter } from "../harness/adapter.ts";
import { acceptanceIn } from "../profile/accepted.ts";
import { keyOf } from "../profile/assignments.ts";
import { isTracked } from "../profile/checkout.ts";
import { LOCAL_FILE } from "../profile/layers.ts";
import { loadSettings } from "../profile/profile.ts";
import { resolveSettings, trustInputOf } from "../profile/settings.ts";
import type { Settings } from "../profile/settings-schema.ts";
import { literalVariables } from "../profile/variables.ts";

/**
 * The part of `[env]` that the user wrote or accepted, which alone has a say on the host. A repository may set
 * most variables unasked, and one such as `PIP_CONFIG_FILE` would choose where the user's tokens are sent.
 */
export function vouchedFor(repo: Repo, env: Settings["env"]): Settings["env"] {
  const literals = Object.entries(literalVariables(env));
  if (literals.length === 0) return {};
  const [{ winners }, acceptance] = [resolveSettings(repo), acceptanceIn(repo)];
  let localIsTracked: boolean | undefined;
  const isVouched = (name: string) => {
    const found = winners.get(keyOf(["env", name]));
    if (!found || found.layer === "yours" || acceptance(trustInputOf(repo, found)) === "accepted")
      return true;
    if (found.layer === "committed") return false;
    localIsTracked ??= isTracked(repo, LOCAL_FILE);
    return !localIsTracked;
  };
  return Object.fromEntries(literals.filter(([name]) => isVouched(name)));
}

/** The addresses that a launch here would be given for a harness's providers. */
export function baseUrlsIn(repo: Repo | undefined, adapter: Adapter, env = loadSettings(repo).env): BaseUrls {
  return namedBaseUrls(adapter, repo ? vouchedFor(repo, env) : literalVariables(env));
}
