import type { Credential } from "../../accounts/credential.ts";
import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { CAPABILITIES } from "../../profile/capabilities.ts";
import type { JobSettings } from "../../profile/job-settings.ts";
import { resolveSettings } from "../../profile/settings.ts";
import type { Settings } from "../../profile/settings-schema.ts";
import type { Entry, Profile } from "../../profile/types.ts";
import { hostVariableOf } from "../../profile/variables.ts";
import type { NetworkInput } from "../../sandbox/plan/input.ts";
import { may, type Permission, type Purpose, seatOf } from "../../sandbox/plan/purpose.ts";
import type { WorkspaceSettings } from "../../workspace/fill.ts";

// These take from a profile, a credential and a network whatever a purpose may not have.

/** The feature that every sandbox keeps, because it tells the agent why a host is refused. */
const GATEWAY_FEATURE = "network";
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

function modelChoices(harnesses: Settings["harness"]): Settings["harness"] {
  return Object.fromEntries(
    Object.entries(harnesses).map(([name, own]) => [name, only(own, (key) => CHOOSES_A_MODEL.test(key))]),
  );
}

type SandboxSetting = Exclude<keyof Settings, keyof JobSettings>;

interface Restriction<T> {
  needs: Permission;
  /** What a purpose without that permission gets. */
  otherwise(value: T, repo: Repo): T;
}

const emptyWithout = (needs: Permission) => ({ needs, otherwise: () => [] });

/** Every setting is listed, so a new one does not compile until somebody has said who may have it. */
const SETTINGS: { [Key in SandboxSetting]: Restriction<Settings[Key]> | "any purpose" } = {
  allow_hosts: emptyWithout("listed hosts"),
  // A harness's own sandbox cannot start inside this one, and nobody is there to approve a tool.
  approvals: { needs: "approval prompts", otherwise: () => "off" },
  carry_in: emptyWithout("carried files"),
  env: { needs: "private variables", otherwise: (env, repo) => publicVariables(repo, env) },
  harness: { needs: "harness settings", otherwise: modelChoices },
  history: { needs: "history", otherwise: () => "none" },
  mcp: { needs: "MCP servers", otherwise: () => ({}) },
  network: { needs: "listed hosts", otherwise: (network) => (network === "open" ? "listed" : network) },
  ports: emptyWithout("ports"),

  account: "any purpose",
  base_image: "any purpose",
  ca_cert: "any purpose",
  checks: "any purpose",
  devcontainer: "any purpose",
  dockerfile: "any purpose",
  idle_timeout: "any purpose",
  notify: "any purpose",
  omh: "any purpose",
  packages: "any purpose",
  persistence: "any purpose",
  provision: "any purpose",
  runtime: "any purpose",
  sandbox_cpus: "any purpose",
  sandbox_memory: "any purpose",
  sandbox_pids: "any purpose",
  sandbox_runtime: "any purpose",
  scan_ignore: "any purpose",
  services: "any purpose",
  setup: "any purpose",
  use: "any purpose",
};

function narrowSettings(repo: Repo, whole: Settings, purpose: Purpose): Settings & WorkspaceSettings {
  const settings = { ...whole };
  const restrict = <Key extends SandboxSetting>(key: Key) => {
    const rule: Restriction<Settings[Key]> | "any purpose" = SETTINGS[key];
    if (rule !== "any purpose" && !may(purpose, rule.needs)) settings[key] = rule.otherwise(whole[key], repo);
  };
  for (const key of Object.keys(SETTINGS)) restrict(key as SandboxSetting);
  return may(purpose, "user's identity") ? settings : { ...settings, isPublic: true };
}

function permissionFor({ origin }: Entry): Permission {
  if (origin === "yours") return "user's entries";
  return origin.startsWith("feature:") && origin !== `feature:${GATEWAY_FEATURE}`
    ? "features"
    : "project's entries";
}

export function narrowProfile(repo: Repo, profile: Profile, purpose: Purpose): Profile {
  const isKept = (entry: Entry) => may(purpose, permissionFor(entry));
  const isServed = (server: Entry) =>
    may(purpose, "MCP servers") && (!server.origin.startsWith("feature:") || isKept(server));
  return {
    settings: narrowSettings(repo, profile.settings, purpose),
    features: profile.features.filter((name) => name === GATEWAY_FEATURE || may(purpose, "features")),
    rules: profile.rules.filter(isKept),
    skills: profile.skills.filter(isKept),
    commands: profile.commands.filter(isKept),
    subagents: profile.subagents.filter(isKept),
    hooks: profile.hooks.filter(isKept),
    mcp: profile.mcp.filter(isServed),
    notices: seatOf(purpose) ? [] : profile.notices,
  };
}

/** What `narrowProfile` left out, by name and never by value. */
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

function needsKey({ providers }: Adapter, { baseUrls }: Credential, purpose: Purpose): boolean {
  const hasOwnServer = may(purpose, "keyless model server") && Object.keys(baseUrls).length > 0;
  return providers.length > 0 && !hasOwnServer;
}

/** A seat needs a key that stays in the gateway, and gets only that of its model's provider. */
export function narrowCredential(
  credential: Credential,
  adapter: Adapter,
  needsLogin: boolean,
  purpose: Purpose,
): Credential {
  const seat = seatOf(purpose);
  if (!seat) return credential;
  if (needsLogin && !credential.login && !credential.keys?.length && needsKey(adapter, credential, purpose)) {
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
export function narrowNetwork(network: NetworkInput, purpose: Purpose): NetworkInput {
  const routes = network.grant.routes.map((route) =>
    route.kind === "provider" || may(purpose, "registry tokens")
      ? route
      : { ...route, authorization: undefined },
  );
  const isSeat = may(purpose, "listed hosts") ? undefined : true;
  return { ...network, grant: { ...network.grant, routes, isSeat } };
}
