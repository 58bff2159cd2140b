import { isTree } from "../core/tree.ts";
import { hostVariableOf } from "./variables.ts";

export const HIDDEN = "(hidden)";

const SECRET_NAME =
  /(token|secret|passw(or)?d|pass|credentials?|key|auth(orization)?|cookie|dsn|(^|_)pat)(?![a-z])/i;
const URL_SECRET = /(?<=:\/\/)[^/@\s]+(?=@)|(?<=^\w+:\/\/[^?\s]*\?)\S+/g;

export function isSecret(path: readonly string[], value: unknown): boolean {
  return path.length > 1 && typeof value === "string" && SECRET_NAME.test(path.at(-1) ?? "");
}

/** A setting's value as it may be shown. A server's variables are nearly always tokens, so all are hidden. */
export function masked(path: readonly string[], value: unknown): unknown {
  if (isTree(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([name, inner]) => [name, masked([...path, name], inner)]),
    );
  }
  if (Array.isArray(value)) return value.map((item) => masked(path, item));
  if (typeof value !== "string" || hostVariableOf(value)) return value;
  return path[0] === "mcp" || isSecret(path, value) ? HIDDEN : value.replace(URL_SECRET, HIDDEN);
}

/** A command line or URL without the passwords, query strings and token arguments in it. */
export function maskedWords(words: readonly string[]): string[] {
  return words.map((word, index) => {
    const previous = words[index - 1] ?? "";
    if (/^-[\w-]+$/.test(previous) && SECRET_NAME.test(previous)) return HIDDEN;
    const name = /^[\w-]+(=|: ?(?!\/))/.exec(word)?.[0];
    return name && SECRET_NAME.test(name) ? name + HIDDEN : word.replace(URL_SECRET, HIDDEN);
  });
}
