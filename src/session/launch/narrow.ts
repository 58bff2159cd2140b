import type { Credential } from "../../accounts/credential.ts";
import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { CAPABILITIES } from "../../profile/capabilities.ts";
import { resolveSettings } from "../../profile/settings.ts";
import type { Settings } from "../../profile/settings-schema.ts";
import type { Entry, Profile } from "../../profile/types.ts";
import { hostVariableOf } from "../../profile/variables.ts";
import type { NetworkInput, Seat } from "../../sandbox/plan/input.ts";
import type { WorkspaceSettings } from "../../workspace/fill.ts";

/** What a read-only seat is given of a profile, a credential and a network. Each keeps what it names, and no more. */

const FEATURES = ["network"];
const SWITCH = /^(\d{1,3}|true|false)$/;
const CHOOSES_A_MODEL = /^(?!models$|.*providers$).*(model|effort|reasoning|thinking|verbosity)/i;

const only = <T>(table: Record<string, T>, keep: (name: string, value: T) => boolean): Record<string, T> =>
  Object.fromEntries(Object.entries(table).filter(([name, value]) => keep(name, value)));

/** A value in your own settings may be a secret. One that is committed is known to whoever can read the code. */
function publicVariables(repo: Repo, env: Settings["env"]): Settings["env"] {
  const committed = [...resolveSettings(repo).winners.values()]
    .filter(({ layer, path }) => layer === "committed" && path[0] === "env")
    .map(({ path }) => path[1]);
  const isNoSecret = (name: string, value: string) =>
    committed.includes(name) || name.endsWith("_MODEL") || SWITCH.test(value);
  return only(env, (name, value) => !hostVariableOf(value) && isNoSecret(name, value));
}

function seatSettings(repo: Repo, settings: Settings, { fork }: Seat): Settings & WorkspaceSettings {
  const harnesses = Object.entries(settings.harness).map(([harness, own]) => [
    harness,
    only(own, (key) => CHOOSES_A_MODEL.test(key)),
  ]);
  return {
    ...settings,
    ...{ carry_in: [], allow_hosts: [], ports: [], mcp: {} },
    network: settings.network === "none" ? "none" : "listed",
    // The harness's own sandbox cannot start inside this one, and would refuse every command.
    approvals: "off",
    env: publicVariables(repo, settings.env),
    harness: Object.fromEntries(harnesses),
    isPublic: fork,
  };
}

/** A fork's code runs beside the profile and could have any of it quoted in the review, so yours stays out. */
export function seatProfile(repo: Repo, profile: Profile, seat: Seat): Profile {
  const isKept = ({ origin }: Entry) =>
    origin.startsWith("feature:")
      ? FEATURES.includes(origin.slice("feature:".length))
      : !(seat.fork && origin === "yours");
  return {
    settings: seatSettings(repo, profile.settings, seat),
    features: profile.features.filter((name) => FEATURES.includes(name)),
    rules: profile.rules.filter(isKept),
    skills: profile.skills.filter(isKept),
    commands: profile.commands.filter(isKept),
    subagents: profile.subagents.filter(isKept),
    hooks: profile.hooks.filter(isKept),
    mcp: [],
    notices: [],
  };
}

/** What `seatProfile` left out, by name and never by value. */
export function withheldFrom(whole: Profile, narrow: Profile, harness: string): string[] {
  const [before, after] = [whole.settings, narrow.settings];
  const lost = (label: string, had: string[], has: string[]) =>
    had.filter((name) => !has.includes(name)).map((name) => `${label}${name}`);
  const own = (entries: Entry[]) =>
    entries.filter(({ origin }) => !origin.startsWith("feature:")).map(({ name }) => name);
  const keys = (table: object | undefined) => Object.keys(table ?? {});
  return [
    ...lost("carried ", before.carry_in, after.carry_in),
    ...lost("host ", before.allow_hosts, after.allow_hosts),
    ...(before.network === after.network ? [] : ["the open network"]),
    ...lost("env.", keys(before.env), keys(after.env)),
    ...lost(`harness.${harness}.`, keys(before.harness[harness]), keys(after.harness[harness])),
    ...CAPABILITIES.flatMap((kind) => lost(`${kind}/`, own(whole[kind]), own(narrow[kind]))),
    ...lost("omh's ", whole.features, [...narrow.features, "carry", "git-notice"]),
  ];
}

/** A model server of the user's own may take no key. A fork is not let near one. */
function needsKey({ providers }: Adapter, { baseUrls }: Credential, { fork }: Seat): boolean {
  return providers.length > 0 && (fork || Object.keys(baseUrls).length === 0);
}

export function seatCredential(
  credential: Credential,
  adapter: Adapter,
  needsLogin: boolean,
  seat: Seat,
): Credential {
  if (needsLogin && !credential.login && !credential.keys?.length && needsKey(adapter, credential, seat)) {
    throw new OmhError(
      "no_credential",
      `a seat needs a key or login for ${adapter.name} that stays in the gateway, and there is none`,
      {
        remedy: `Log in: omh auth ${adapter.name}\nOr store a key: omh auth set ${adapter.name}`,
      },
    );
  }
  const chosen = (credential.keys ?? []).filter(({ provider }) =>
    seat.model?.startsWith(`${provider.name}/`),
  );
  if (chosen.length === 0) return credential;
  const env = only(credential.env, (name) => chosen.some(({ variable }) => variable === name));
  return { ...credential, keys: chosen, env };
}

/** With a registry's token, a fork's code could read every private package. */
export function seatNetwork(network: NetworkInput, { fork }: Seat): NetworkInput {
  const routes = network.grant.routes.map((route) =>
    fork && route.kind !== "provider" ? { ...route, authorization: undefined } : route,
  );
  return { ...network, grant: { ...network.grant, routes, isSeat: true } };
}
