import { basename } from "node:path";
import { variableOf } from "../accounts/base-url.ts";
import { insideRoute } from "../accounts/held.ts";
import { type Environment, userHome } from "../core/context.ts";
import type { Repo } from "../core/session.ts";
import { proxyVariables } from "../engine/images/build-environment.ts";
import type { TrustInput } from "../profile/accepted.ts";
import { passedFromHost } from "../profile/host-env.ts";
import type { Settings } from "../profile/settings-schema.ts";
import { literalVariables } from "../profile/variables.ts";
import type { NetworkInput, PlanInput } from "../sandbox/plan/input.ts";
import type { Grant, ProviderRoute, Upstream } from "./guest/grant.ts";
import { endpointOf, isLoopback, LOCALHOST } from "./guest/hosts.ts";
import { cargo } from "./registries/cargo.ts";
import { go } from "./registries/go.ts";
import { npm } from "./registries/npm.ts";
import { python } from "./registries/python.ts";
import { expand, type Registries, routeFor } from "./registries/source.ts";
import { vouchedFor } from "./trusted-urls.ts";

type Input = Omit<PlanInput, "network">;

const PACKAGE_MANAGERS = [npm, python, go, cargo];

/** A checkout's registry settings open hosts and say where tokens go, so they wait for the user's yes. */
export function networkInputs({ root }: Repo): TrustInput[] {
  return PACKAGE_MANAGERS.flatMap((manager) => Object.entries(manager.committed(root)))
    .filter(([, lines]) => lines.length > 0)
    .map(([file, lines]) => ({ name: `registries in ${file}`, content: lines.join("\n") }));
}

function registriesOf({ session, profile, toolchain }: Input, env: Environment): Registries[] {
  const commands = profile.mcp.flatMap((server) =>
    server.transport === "stdio" ? basename(server.command) : [],
  );
  const used = PACKAGE_MANAGERS.filter(
    ({ stack, runners }) =>
      toolchain.stacks.includes(stack) || runners.some((name) => commands.includes(name)),
  );
  return used.map((manager) => manager.read({ root: session.repo.root, home: userHome(), env }));
}

function entriesFor(urls: (string | undefined)[]): string[] {
  const endpoints = urls.flatMap((url) => endpointOf(url ?? "") ?? []);
  return endpoints.map(({ host, port }) => `${isLoopback(host) ? LOCALHOST : host}:${port}`);
}

function upstreamOf({ machine }: Input): Upstream {
  const { http_proxy: httpProxy, https_proxy: httpsProxy = httpProxy, no_proxy: noProxy } = proxyVariables();
  const loopback = machine.isPodman ? "host.containers.internal" : "host.docker.internal";
  const proxies = { httpProxy, httpsProxy, noProxy };
  if (machine.inVirtualMachine) return { ...proxies, loopback };
  return machine.rootless && !machine.isPodman ? { ...proxies, isLoopbackApart: true } : proxies;
}

/** Keys that the user put under `[env]`. The gateway is told them, so that it can refuse any other. */
function routesForOwnKeys({ adapter, credential, profile, hostEnv }: Input): ProviderRoute[] {
  const env = { ...literalVariables(profile.settings.env), ...passedFromHost(profile, hostEnv) };
  return (adapter?.providers ?? []).flatMap((provider) => {
    const origin = URL.parse(credential.baseUrls[variableOf(provider)] ?? provider["base-url"])?.origin;
    return provider.keys.flatMap((name) => {
      const key = name in profile.settings.env && env[name]?.trim();
      return origin && key ? [insideRoute(`${origin}/`, name, key)] : [];
    });
  });
}

function providerRoutes(input: Input): ProviderRoute[] {
  const { keys = [], login, isLoggingIn } = input.credential;
  if (login) return login.routes;
  if (keys.length === 0 && !isLoggingIn && !input.standIn) return routesForOwnKeys(input);
  return keys.map(({ variable, provider, baseUrl, placeholder, value }) => ({
    kind: "provider",
    url: URL.parse(baseUrl)?.href ?? baseUrl,
    ...{ variable, placeholder, key: value, header: provider.header },
  }));
}

function harnessReach(input: Input) {
  const { adapter, credential, standIn } = input;
  const { providers = [], hosts = [] } = (standIn ? undefined : adapter) ?? {};
  const keyed = providerRoutes(input);
  const isKeyed = (entry: string) => entriesFor(keyed.map(({ url }) => url)).includes(entry);
  const others = hosts.filter((host) => !isKeyed(`${host}:443`));
  const usual = [
    ...hosts.map((host) => `${host}:443`),
    ...entriesFor(providers.map((one) => one["base-url"])),
  ];
  const own = entriesFor(Object.values(credential.baseUrls)).filter(
    (entry) => !isKeyed(entry) && !usual.includes(entry),
  );
  return {
    routes: [...keyed, ...others.flatMap((host) => routeFor("site", `https://${host}/`))],
    login: credential.isLoggingIn ? hosts : keyed.length === 0 ? own : [],
    keyless: keyed.length === 0 ? [] : own,
  };
}

function modelOrigins({ adapter, credential }: Input): string[] {
  const urls = [
    ...Object.values(credential.baseUrls),
    ...(adapter?.providers ?? []).map((provider) => provider["base-url"]),
    ...(adapter?.auth.held ?? []).flatMap((held) => held.urls),
  ];
  return [...new Set(urls.flatMap((url) => (endpointOf(url) ? new URL(url).origin : [])))];
}

function keeperReach({ adapter, credential }: Input): Grant["keeper"] {
  if (!adapter || !(credential.login || adapter.auth.mcp)) return undefined;
  const { refresh, "refresh-hosts": hosts } = adapter.auth;
  return { hosts: credential.login ? [...hosts, ...entriesFor(refresh.map(({ url }) => url))] : [] };
}

/** Everything that a session may reach, from the user's settings and the checkout. It writes nothing. */
export function readNetwork(input: Input, variables: Settings["env"]): NetworkInput {
  const { session, profile, adapter, credential, hostEnv } = input;
  const { settings } = profile;
  const env: Environment = { ...hostEnv, ...vouchedFor(session.repo, variables) };
  const registries = settings.network === "none" ? [] : registriesOf(input, env);
  const harness = harnessReach(input);
  const servers = profile.mcp.map((server) =>
    server.transport === "stdio" ? undefined : expand(server.url, env),
  );
  return {
    grant: {
      session: session.id,
      harness: adapter?.name,
      account: credential.account,
      open: settings.network === "open",
      listed: settings.allow_hosts,
      implied: [...entriesFor(servers), ...harness.keyless],
      login: harness.login,
      hasLogin: credential.login && true,
      keeper: keeperReach(input),
      models: modelOrigins(input),
      unneeded: adapter?.["unneeded-hosts"],
      routes: [...harness.routes, ...registries.flatMap(({ routes }) => routes)],
      upstream: upstreamOf(input),
    },
    env: Object.assign({}, ...registries.map((each) => each.env)),
    files: Object.assign({}, ...registries.map((each) => each.files)),
    readAt: Date.now(),
    caFiles: [settings.ca_cert ?? [], ...registries.map(({ caFiles = [] }) => caFiles)].flat(),
  };
}
