import { parse as parseIni } from "ini";
import { parse as parseYaml, type YAMLError } from "yaml";
import { isTree, type Tree } from "../../core/tree.ts";
import { readSource, syntaxError } from "../../profile/source.ts";

/** Settings under npm's names, with variables not yet expanded. */
export type NpmConfig = Record<string, string>;

type Pair = [key: string, value: unknown];

/** Each setting becomes one line of the sandbox's own npmrc, so none may hold a line break. */
function configOf(pairs: Pair[]): NpmConfig {
  const isUsable = (pair: Pair): pair is [string, string] =>
    typeof pair[1] === "string" && !/[\r\n]/.test(pair.join(""));
  return Object.fromEntries(pairs.filter(isUsable));
}

const unquoted = (word: string) => word.replace(/^(["'])(.*)\1$/, "$2");

/** `ini` is npm's own parser. It leaves the quotes on a value that a comment follows. */
export function readNpmrc(path: string): NpmConfig {
  const pairs = Object.entries(parseIni(readSource(path) ?? ""));
  return configOf(pairs.map(([key, value]) => [key, typeof value === "string" ? unquoted(value) : value]));
}

/** Yarn 1's `key "value"`. */
export function readYarnrc(path: string): NpmConfig {
  const lines = (readSource(path) ?? "").split("\n").filter((line) => !/^\s*[#;]/.test(line));
  const pairs = lines.map((line) => line.trim().split(/\s+/).map(unquoted));
  return Object.fromEntries(pairs.filter((pair) => pair.length === 2));
}

/** How npm names a registry in the keys of its tokens. */
export const tokenPrefix = (url: string): string => `${url.replace(/^https?:/, "").replace(/\/?$/, "/")}:`;

const treeOf = (value: unknown): Tree => (isTree(value) ? value : {});

/** Most of these files name no registry, and the parser is then not loaded. */
function readYaml(path: string): Tree {
  const text = readSource(path) ?? "";
  if (!/registr|npmAuth/i.test(text)) return {};
  try {
    // As in Yarn, a token of digits stays text, and the last of two equal keys wins.
    return treeOf(parseYaml(text, { schema: "failsafe", merge: true, uniqueKeys: false, logLevel: "error" }));
  } catch (error) {
    // The parser's own message quotes the file.
    const { code = "BAD_ALIAS", linePos: [at] = [] } = error as Partial<YAMLError>;
    throw syntaxError(path, "YAML", at?.line ?? 1, at?.col ?? 1, code.toLowerCase().replaceAll("_", " "));
  }
}

const tablesIn = (value: unknown) =>
  Object.entries(treeOf(value)).map(([name, table]) => [name, treeOf(table)] as const);

/** One key of Yarn's, in a table whose registry is `server`. */
function yarnPairs([key, value]: Pair, server: unknown, registryKey?: string): Pair[] {
  if (key === "npmRegistryServer") return registryKey ? [[registryKey, value]] : [];
  if (typeof server !== "string" || !server) return [];
  if (key === "npmAuthToken") return [[`${tokenPrefix(server)}_authToken`, value]];
  return key === "npmAuthIdent" ? [[`${tokenPrefix(server)}_auth`, value]] : [];
}

/** `.yarnrc.yml`. Settings keep the file's order, in which the user accepted them. */
export function readYarnrcYml(path: string): NpmConfig {
  const file = readYaml(path);
  const pairsIn = (table: Tree, server: unknown, registryKey?: string) =>
    Object.entries(table).flatMap((pair) => yarnPairs(pair, server, registryKey));
  const pairs = Object.entries(file).flatMap(([key, value]) => {
    if (key === "npmRegistries") return tablesIn(value).flatMap(([server, table]) => pairsIn(table, server));
    if (key !== "npmScopes") return yarnPairs([key, value], file.npmRegistryServer, "registry");
    return tablesIn(value).flatMap(([scope, table]) =>
      pairsIn(table, table.npmRegistryServer || file.npmRegistryServer, `@${scope}:registry`),
    );
  });
  return configOf(pairs.filter(([, value]) => value));
}

export function readPnpmWorkspace(path: string): NpmConfig {
  const pairs = Object.entries(readYaml(path)).flatMap(([key, value]): Pair[] => {
    if (key === "registry") return [[key, value]];
    const scopes = key === "registries" ? Object.entries(treeOf(value)) : [];
    return scopes.map(([scope, url]) => [scope === "default" ? "registry" : `${scope}:registry`, url]);
  });
  return configOf(pairs.filter(([, value]) => value));
}
