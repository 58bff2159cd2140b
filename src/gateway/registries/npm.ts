import { existsSync } from "node:fs";
import { join } from "node:path";
import { GUEST_NET } from "../../sandbox/plan/network.ts";
import { withoutLogin } from "../guest/hosts.ts";
import {
  type NpmConfig,
  readNpmrc,
  readPnpmWorkspace,
  readYarnrc,
  readYarnrcYml,
  tokenPrefix,
} from "./npm-config.ts";
import { npmDefaults } from "./npm-default.ts";
import {
  basic,
  configHome,
  expand,
  type PackageManager,
  PLACEHOLDER,
  type Places,
  routeFor,
} from "./source.ts";

const YARN_REGISTRY = "https://registry.yarnpkg.com/";
const REGISTRY_KEY = /^(@[^:]+:)?registry$/;
const LOGIN_KEY = /^\/\/.+:(_authToken|_auth|_password|username)$/;

/** A later one wins. */
const FILES: [string, (path: string) => NpmConfig][] = [
  [".yarnrc", readYarnrc],
  [".yarnrc.yml", readYarnrcYml],
  [".npmrc", readNpmrc],
  ["pnpm-workspace.yaml", readPnpmWorkspace],
];

function settingsIn(folder: string): [string, [string, string][]][] {
  return FILES.map(([name, read]) => [
    name,
    Object.entries(read(join(folder, name))).filter(([key]) => REGISTRY_KEY.test(key) || LOGIN_KEY.test(key)),
  ]);
}

const allIn = (folder: string) => Object.fromEntries(settingsIn(folder).flatMap(([, pairs]) => pairs));

function fromVariables({ env }: Places): NpmConfig {
  const pairs = Object.entries(env).flatMap(([name, value]) => {
    const key = /^npm_config_(.+)/i.exec(name)?.[1];
    return key && value ? [[key.startsWith("//") ? key : key.toLowerCase(), value]] : [];
  });
  const yarn = env.YARN_NPM_REGISTRY_SERVER || env.YARN_REGISTRY;
  return { ...(yarn && { registry: yarn }), ...Object.fromEntries(pairs) };
}

function expanded(config: NpmConfig, { env }: Places): NpmConfig {
  const pairs = Object.entries(config).map((pair) => pair.map((text) => expand(text, env)));
  return Object.fromEntries(pairs.filter((pair) => pair.every(Boolean)));
}

/** The login under the longest prefix of the registry's URL. */
function loginFor(config: NpmConfig, url: string): string | undefined {
  for (
    let prefix = tokenPrefix(withoutLogin(url));
    prefix.length > 3;
    prefix = prefix.replace(/[^/]*\/:$/, ":")
  ) {
    const at = (key: string) => config[`${prefix}${key}`] ?? config[`${prefix.slice(0, -2)}:${key}`];
    const [token, pair, user, password] = ["_authToken", "_auth", "username", "_password"].map(at);
    if (token) return `Bearer ${token}`;
    if (pair) return `Basic ${pair.includes(":") ? Buffer.from(pair).toString("base64") : pair}`;
    if (user && password) return basic(user, Buffer.from(password, "base64").toString());
  }
  return undefined;
}

/** Yarn refuses to start when a file names a variable that is not set. */
function placeholders(project: NpmConfig): Record<string, string> {
  const logins = Object.entries(project).filter(([key]) => LOGIN_KEY.test(key));
  const names = logins.flatMap(([, value]) => /\$\{(\w+)/.exec(value)?.[1] ?? []);
  return Object.fromEntries(names.map((name) => [name, PLACEHOLDER]));
}

export const npm: PackageManager = {
  stack: "node",
  runners: ["npx", "npm", "pnpm", "pnpx", "bunx", "yarn"],

  committed(root) {
    const shown = ([key, value]: [string, string]) =>
      `${key}=${REGISTRY_KEY.test(key) || value.includes("${") ? withoutLogin(value) : "(a secret)"}`;
    return Object.fromEntries(settingsIn(root).map(([name, pairs]) => [name, pairs.map(shown)]));
  },

  read(places) {
    const { root, home } = places;
    const [defaults, variables, project] = [npmDefaults(), fromVariables(places), allIn(root)];
    const globalFile = variables.globalconfig ?? defaults.globalconfig;
    const files = [
      ...(globalFile ? [globalFile] : []),
      ...["rc", "auth.ini"].map((name) => join(configHome(places), "pnpm", name)),
      variables.userconfig ?? join(home, ".npmrc"),
    ];
    const layers: NpmConfig[] = [allIn(home), ...files.map(readNpmrc), project, variables];
    const config: NpmConfig = Object.assign({}, ...layers.map((layer) => expanded(layer, places)));
    const chosen = Object.entries(config).filter(([key]) => REGISTRY_KEY.test(key));
    const usual = [defaults.registry ?? [], existsSync(join(root, "yarn.lock")) ? YARN_REGISTRY : []].flat();
    const urls = new Set([...chosen.map(([, url]) => url), ...(config.registry ? [] : usual)]);
    const mirror = config.registry && withoutLogin(config.registry);
    return {
      routes: [...urls].flatMap((url) => routeFor("npm", url, loginFor(config, url))),
      env: {
        ...placeholders(project),
        npm_config_globalconfig: `${GUEST_NET}/npmrc`,
        npm_config_update_notifier: "false",
        ...(mirror && {
          YARN_REGISTRY: mirror,
          YARN_NPM_REGISTRY_SERVER: mirror,
          COREPACK_NPM_REGISTRY: mirror,
        }),
        ...(mirror && { npm_config_registry: mirror }),
      },
      files: { [`${GUEST_NET}/npmrc`]: chosen.map(([key, url]) => `${key}=${withoutLogin(url)}\n`).join("") },
      caFiles: [config.cafile ?? []].flat(),
    };
  },
};
