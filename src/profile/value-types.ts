import { parse } from "smol-toml";
import { UsageError, unlessThrown } from "../core/errors.ts";
import { shellQuote } from "../core/text.ts";

/** What a setting may hold. These are plain functions because every launch runs them, and zod is slow to warm up. */
export interface ValueType<T> {
  /** Completes "must be ...". */
  expects: string;
  /** The value as omh uses it, or undefined if it is not of this type. */
  read: (value: unknown) => T | undefined;
  jsonSchema: object;
  /** The value that the words after `set <key>` stand for. It is validated afterwards. */
  fromWords: (words: string[]) => unknown;
  choices?: readonly string[];
  isList?: boolean;
}

const oneWord = (convert: (word: string) => unknown) => (words: string[]) =>
  words.length === 1 && words[0] !== undefined ? convert(words[0]) : words;
const asText = oneWord((word) => word);
const asBoolean = oneWord((word) => (word === "true" || word === "false" ? word === "true" : word));

/** A list or table typed as TOML, such as `["a", "b"]`. */
function structureOf([word = "", ...more]: string[]): unknown {
  const isStructure = more.length === 0 && /^\s*[[{]/.test(word);
  return isStructure ? unlessThrown(() => parse(`value = ${word}`).value) : undefined;
}

/** `a b`, `a,b`, or the `[a, b]` that is left when a shell has taken the quotes off a list. */
function itemsOf(words: string[]): string[] {
  const joined = words.join(",");
  const inside = /^\[(?![\da-f:]*:)([^\]]*)\]$/i.exec(joined)?.[1] ?? joined;
  return inside.split(",").flatMap((item) => item.trim() || []);
}

export function oneOf<const T extends string>(...choices: T[]): ValueType<T> {
  return {
    expects: `${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}`,
    read: (value) => choices.find((choice) => choice === value),
    jsonSchema: { enum: choices },
    fromWords: asText,
    choices,
  };
}

export function text(expects: string, pattern = /\S/): ValueType<string> {
  return {
    expects,
    read: (value) =>
      typeof value === "string" && pattern.test(value) && !value.includes("\0") ? value : undefined,
    jsonSchema: { type: "string", pattern: pattern.source },
    fromWords: asText,
  };
}

export function number(expects: string, minimum: number, maximum: number, whole = false): ValueType<number> {
  const fits = (value: number) => value >= minimum && value <= maximum && (!whole || Number.isInteger(value));
  return {
    expects,
    read: (value) => (typeof value === "number" && fits(value) ? value : undefined),
    jsonSchema: { type: whole ? "integer" : "number", minimum, maximum },
    fromWords: oneWord((word) => (/^\d+(\.\d+)?$/.test(word) ? Number(word) : word)),
  };
}

export const boolean: ValueType<boolean> = {
  expects: "true or false",
  read: (value) => (typeof value === "boolean" ? value : undefined),
  jsonSchema: { type: "boolean" },
  fromWords: asBoolean,
  choices: ["true", "false"],
};

export function booleanOr(other: ValueType<string>): ValueType<boolean | string> {
  return {
    expects: `true, false or ${other.expects}`,
    read: (value) => boolean.read(value) ?? other.read(value),
    jsonSchema: { anyOf: [boolean.jsonSchema, other.jsonSchema] },
    fromWords: asBoolean,
  };
}

export function listOf<T>(item: ValueType<T>): ValueType<T[]> {
  return {
    expects: `a list of ${item.expects}`,
    read: (value) =>
      Array.isArray(value) && value.every((one) => item.read(one) !== undefined) ? value : undefined,
    jsonSchema: { type: "array", items: item.jsonSchema },
    fromWords: (words) => structureOf(words) ?? itemsOf(words).map((word) => item.fromWords([word])),
    isList: true,
  };
}

const commandList = listOf(text("commands"));

export const commands: ValueType<string[]> = {
  expects: "a shell command or a list of them",
  read: (value) => (value === "" ? [] : commandList.read([value].flat())),
  jsonSchema: { anyOf: [{ type: "string" }, commandList.jsonSchema] },
  fromWords(words) {
    if (words.length === 1 || words.every((word) => word.includes(" ")))
      return structureOf(words) ?? asText(words);
    throw new UsageError(
      `${words.join(" ")} could be one command or ${words.length}`,
      `Put each command in quotes: ${shellQuote(words.join(" "))}`,
    );
  },
};

const anyText = text("text", /^/);

export const variableValue: ValueType<string> = {
  expects: 'text, a number, true or false, or "$NAME" to pass on your own NAME',
  read: (value) => anyText.read(typeof value === "object" ? value : String(value)),
  jsonSchema: { type: ["string", "number", "boolean"] },
  fromWords: asText,
};

const asScalar = oneWord((word) =>
  /^(true|false|-?(0|[1-9]\d{0,14})(\.\d*[1-9])?)$/.test(word) ? JSON.parse(word) : word,
);

export const anyValue: ValueType<unknown> = {
  expects: "any value",
  read: (value) => value,
  jsonSchema: {},
  fromWords: (words) => structureOf(words) ?? asScalar(words),
};
