import { join } from "node:path";
import { stringify } from "smol-toml";
import { isTree, type Tree } from "../../core/tree.ts";
import { readToml } from "../../profile/source.ts";
import { withoutLogin } from "../guest/hosts.ts";
import { type PackageManager, PLACEHOLDER, routeFor } from "./source.ts";

const CRATES_IO = ["https://index.crates.io/", "https://static.crates.io/"];
const PROJECT_FILE = ".cargo/config.toml";
/** Cargo reads this folder in every folder above the project. */
const GUEST_FILE = "/.cargo/config.toml";

/** One field of each table in a section: `[registries.<name>] index`. */
function fields(config: Tree | undefined, section: string, field: string): [string, string][] {
  const tables = Object.entries(isTree(config?.[section]) ? config[section] : {});
  return tables.flatMap(([name, table]): [string, string][] =>
    isTree(table) && typeof table[field] === "string" ? [[name, table[field]]] : [],
  );
}

const indexesOf = (config: Tree | undefined) => [
  ...fields(config, "registries", "index"),
  ...fields(config, "source", "registry"),
];

const section = (field: string, pairs: [string, string][]) =>
  Object.fromEntries(pairs.map(([name, value]) => [name, { [field]: withoutLogin(value) }]));
const variableFor = (name: string, part: string) =>
  `CARGO_REGISTRIES_${name.toUpperCase().replaceAll("-", "_")}_${part}`;

export const cargo: PackageManager = {
  stack: "rust",
  runners: [],

  committed: (root) => ({
    [PROJECT_FILE]: indexesOf(readToml(join(root, PROJECT_FILE))).map(
      ([name, url]) => `registry ${name} ${withoutLogin(url)}`,
    ),
  }),

  read({ env, home, root }) {
    const folder = env.CARGO_HOME || join(home, ".cargo");
    const [user, credentials] = ["config.toml", "credentials.toml"].map((name) =>
      readToml(join(folder, name)),
    );
    const fromEnv = Object.entries(env).flatMap(([variable, url = ""]): [string, string][] => {
      const name = /^CARGO_REGISTRIES_(\w+)_INDEX$/.exec(variable)?.[1];
      return name ? [[name.toLowerCase().replaceAll("_", "-"), url]] : [];
    });
    const tokens = new Map([user, credentials].flatMap((config) => fields(config, "registries", "token")));
    const tokenOf = (name: string) => env[variableFor(name, "TOKEN")] || tokens.get(name);
    const all = [...indexesOf(user), ...fromEnv, ...indexesOf(readToml(join(root, PROJECT_FILE)))];
    const sparse = all.filter(([, url]) => url.startsWith("sparse+"));
    const withToken = sparse.map(([name]) => name).filter(tokenOf);
    const mirror = fields(user, "source", "replace-with").filter(([, to]) =>
      sparse.some(([name]) => name === to),
    );
    const config = {
      registries: section("index", [...fields(user, "registries", "index"), ...fromEnv]),
      source: {
        ...section("registry", fields(user, "source", "registry")),
        ...section("replace-with", mirror),
      },
      registry: { "global-credential-providers": ["cargo:token"] },
    };
    return {
      routes: [
        ...sparse.flatMap(([name, url]) => routeFor("cargo", url.slice("sparse+".length), tokenOf(name))),
        ...(mirror.length > 0 ? [] : CRATES_IO).flatMap((url) => routeFor("cargo", url)),
      ],
      env: Object.fromEntries(withToken.map((name) => [variableFor(name, "TOKEN"), PLACEHOLDER])),
      files: sparse.length > 0 ? { [GUEST_FILE]: stringify(config) } : undefined,
    };
  },
};
