import { credentialsIn, hasLettersAndDigits } from "./credentials.ts";

export const isProse = (path: string): boolean => /\.(md|mdx|mdc|markdown|rst|adoc)$/i.test(path);

const LABELLED =
  /\b([\w-]{0,60}?(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)s?)\b[*`"']*\s*(=|:|\||\bis\b)[\s*]*([`"']?)(.+)/gi;
const NAMES_A_CREDENTIAL = /pass|secret|token|key|auth|bearer|hook/i;
/** A commit, a checksum or a record's id. */
const IDENTIFIER = /^[\da-f-]+$/i;
const VARIABLE = /^\$|^[A-Z][A-Z\d]*(_[A-Z\d]+)+$/;

/** After a label comes a credential or more prose. It is a credential if it is set apart, or is no word. */
function labelled(line: string): [string, string][] {
  const found: [string, string][] = [];
  LABELLED.lastIndex = 0;
  for (let match = LABELLED.exec(line); match; match = LABELLED.exec(line)) {
    const [, key = "", link, quote = "", rest = ""] = match;
    LABELLED.lastIndex -= rest.length;
    const value = (quote ? rest.split(quote)[0] : /^[^\s`|*]*/.exec(rest)?.[0].replace(/[.,;)]+$/, "")) ?? "";
    const endsLine = link === ":" && /pass/i.test(key) && value === rest.trim();
    const isSetApart = link === "=" || endsLine || (quote !== "" && /pass/i.test(key));
    const isCommand = /\s/.test(value) && link !== "=";
    if (!isCommand && !VARIABLE.test(value) && (isSetApart || hasLettersAndDigits(value)))
      found.push([key, value]);
  }
  return found;
}

/** The credentials in one line of a document, each with its key if it has one. The rest of the line is no secret. */
export function credentialsInProse(line: string): [key: string | undefined, credential: string][] {
  const named = labelled(line).flatMap(([key, value]) =>
    credentialsIn(key, value).map((credential): [string, string] => [key, credential]),
  );
  // A word at a time, so that the rest of a sentence is not taken for a setting's value.
  const unnamed = (line.match(/[^\s`]+/g) ?? [])
    .flatMap((word) => credentialsIn("", word.replace(/^[("'*<]+|[)"'*>.,;:]+$/g, "")))
    .filter((word) => !VARIABLE.test(word) && (!IDENTIFIER.test(word) || NAMES_A_CREDENTIAL.test(line)));
  return [...named, ...unnamed.map((credential): [undefined, string] => [undefined, credential])];
}
