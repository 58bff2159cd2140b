import { OmhError } from "../core/errors.ts";
import { isTree, type Tree } from "../core/tree.ts";
import type { Definition, Level } from "./definition.ts";
import { DEFINITIONS, definitionOf, governingKey, keysBelow } from "./settings-schema.ts";
import { didYouMean } from "./suggest.ts";

/** One value in a settings file. Layers override each other value by value, never table by table. */
export interface Assignment {
  path: string[];
  value: unknown;
}

/** Linux starts no program with a variable or an argument of over 128 KiB. */
const MAX_VARIABLE_BYTES = 130_000;

const UNSAFE_NAMES = ["__proto__", "constructor", "prototype"];

/** A path as TOML spells it, such as `env.PORT`. */
export function keyOf(path: readonly string[]): string {
  return path.map((name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name))).join(".");
}

/** The inverse of `keyOf`. A name needs quotes only if it has a dot in it. */
export function pathOf(key: string): string[] {
  const names = key.match(/"[^"]*"|'[^']*'|[^.]+/g) ?? [""];
  return names.map((name) => name.replace(/^(["'])(.*)\1$/s, "$2"));
}

/** A value on one line. For all that settings hold but tables, JSON's spelling is TOML's too. */
export function spell(value: unknown): string {
  return Array.isArray(value) ? `[${value.map(spell).join(", ")}]` : JSON.stringify(value);
}

/** How the reference writes a key, such as `env.<NAME>`. */
export function patternOf(key: string, { levels = [] }: Definition): string {
  const spelled = (level: Level) =>
    "names" in level ? level.names.join("|").replace(/.*\|.*/, "<$&>") : `<${level.placeholder}>`;
  return [key, ...levels.map(spelled)].join(".");
}

function misplaced(path: string[]): string {
  const name = path.at(-1) ?? "";
  return definitionOf(name) ? `${name} belongs above the first [table] heading. ` : "";
}

function checkName(path: string[], level: Level | undefined, where: string): void {
  const name = path.at(-1) ?? "";
  const help = `${misplaced(path)}See: omh why ${path[0]}`;
  if (level && "names" in level && !level.names.includes(name)) {
    throw new OmhError("invalid_settings", `${where}unknown key ${keyOf(path)}`, {
      remedy: `${didYouMean(name, level.names)}[${keyOf(path.slice(0, -1))}] takes ${level.names.join(", ")}. ${help}`,
    });
  }
  if (UNSAFE_NAMES.includes(name))
    throw new OmhError("invalid_settings", `${where}${keyOf(path)} is a reserved name`, { remedy: help });
  if (level && "pattern" in level && !level.pattern.test(name)) {
    throw new OmhError("invalid_settings", `${where}the name in ${keyOf(path)} must be ${level.expects}`, {
      remedy: help,
    });
  }
}

/** The definition that governs `path`. `where` starts each error's message. */
export function requireDefinition(path: string[], where = ""): Definition {
  const definition = definitionOf(governingKey(path) ?? "");
  if (definition) return definition;
  const siblings = keysBelow(path.slice(0, 1));
  const key = keyOf(siblings.length > 0 ? path : path.slice(0, 1));
  const hint = (path.length > 1 && misplaced(path)) || didYouMean(key, Object.keys(DEFINITIONS));
  throw new OmhError(
    "invalid_settings",
    `${where}${keysBelow(path).length > 0 ? `${key} is a table of keys` : `unknown key ${key}`}`,
    {
      remedy: `${hint}${siblings.length > 0 ? `See its keys: omh why ${path[0]}` : "See every key: omh config --all"}`,
    },
  );
}

function checkValue(path: string[], value: unknown, { type, levels }: Definition, where: string): unknown {
  const valid = type.read(value);
  const isVariable = path[0] === "env" || path[0] === "mcp";
  if (isVariable && typeof valid === "string" && Buffer.byteLength(valid) > MAX_VARIABLE_BYTES) {
    throw new OmhError("limit_exceeded", `${where}${keyOf(path)} has more than ${MAX_VARIABLE_BYTES} bytes`, {
      remedy: "Put it in a file, and give sessions that: omh repo set carry_in <file>",
    });
  }
  if (valid !== undefined) return valid;
  const items: unknown[] = type.isList && Array.isArray(value) ? value : [];
  const found = items.find((item) => !type.read([item])) ?? value;
  throw new OmhError(
    "invalid_settings",
    `${where}${keyOf(path)} must be ${type.expects}${isVariable ? "" : `, not ${spell(found).slice(0, 80)}`}`,
    { remedy: `${levels ? misplaced(path) : ""}See: omh why ${path[0]}` },
  );
}

function walk(path: string[], value: unknown, where: string): Assignment[] {
  if (isTree(value) && keysBelow(path).length > 0)
    return Object.entries(value).flatMap(([name, inner]) => walk([...path, name], inner, where));
  const definition = requireDefinition(path, where);
  const key = governingKey(path) ?? "";
  const level = definition.levels?.[path.length - key.split(".").length];
  if (!level && !(definition.nests && isTree(value))) {
    return [{ path, value: checkValue(path, value, definition, where) }];
  }
  if (!isTree(value)) {
    throw new OmhError("invalid_settings", `${where}${keyOf(path)} must be a table`, {
      remedy: `Its keys look like ${patternOf(key, definition)}. See: omh why ${path[0]}`,
    });
  }
  return Object.entries(value).flatMap(([name, inner]) => {
    checkName([...path, name], level, where);
    return walk([...path, name], inner, where);
  });
}

/** Validates a whole settings document. `where` starts each error's message. */
export function assignmentsIn(document: Tree, where = ""): Assignment[] {
  return Object.entries(document).flatMap(([key, value]) => walk([key], value, where));
}

export function valueAt(table: object, path: readonly string[]): unknown {
  const step = (value: unknown, name: string) =>
    isTree(value) && Object.hasOwn(value, name) ? value[name] : undefined;
  return path.reduce<unknown>(step, table);
}

export function assign(table: object, [name = "", ...rest]: readonly string[], value: unknown): void {
  const inner = valueAt(table, [name]);
  const own = rest.length === 0 ? value : isTree(inner) ? inner : {};
  Object.defineProperty(table, name, { value: own, enumerable: true, writable: true, configurable: true });
  if (rest.length > 0) assign(own as Tree, rest, value);
}
