import { credentialsIn, hasLettersAndDigits, USUAL_USER } from "./credentials.ts";

export const isProse = (path: string): boolean => /\.(md|mdx|mdc|markdown|rst|adoc)$/i.test(path);

const LABELLED =
  /(?<!(?:primary|foreign|sort|partition|cache) )\b([\w-]{0,60}?(?:pass(?:word|wd|phrase)?|pwd|secret|token|key)s?|bearer)\b[*`"']*\s*(=|:|\||\bis\b|(?<=(?:password|bearer|--[\w-]{1,60}) )-?)[\s*]*([`"']?)(.+)/gi;
/** "Make the tests pass" and "a first pass" are no labels. */
const NAMES_A_PASSWORD = /pass(word|wd|phrase)|\Bpass|[_-]pass|(^|[^\w\s]\s*)pass|\buser/i;
/** Without such a word before it, `test:integration2` is a script or a tag, and no login. */
const NAMES_A_LOGIN =
  /(^|\s)(-u|--user)\s|log ?in|sign in|credential|\bcreds\b|\b(basic|auth|account|user|password)s?\b/i;
const BARE_PAIR = /^[\w.@+-]+:(?!\/\/)[^=@]+$/;
const NAMES_A_CREDENTIAL = /pass|secret|token|key|auth|bearer|hook/i;
/** A commit, a checksum or a record's id. */
const IDENTIFIER = /^[\da-f-]+$/i;
const VARIABLE = /^\$|^[A-Z][A-Z\d]*(_[A-Z\d]+)+$/;

/** After a label comes a credential or more prose. It is a credential if it is set apart, or is no word. */
function labelled(line: string): [string, string][] {
  const found: [string, string][] = [];
  LABELLED.lastIndex = 0;
  for (let match = LABELLED.exec(line); match; match = LABELLED.exec(line)) {
    const [, key = "", link = "", quote = "", rest = ""] = match;
    LABELLED.lastIndex -= rest.length;
    // In a connection string, a value runs to the next semicolon.
    const isInList = link === "=" && /;\s?$/.test(line.slice(0, match.index));
    const word = isInList ? /^[^;`"]*/ : /^[^\s`"'|*]*/;
    const value = (quote ? rest.split(quote)[0] : word.exec(rest)?.[0].replace(/[.,;)]+$/, "")) ?? "";
    const isPassword = /pass/i.test(key) && /^[^-]/.test(link) && NAMES_A_PASSWORD.test(line);
    const endsLine = link === ":" && value === rest.trim();
    const isSetApart = link === "=" || (isPassword && (endsLine || quote !== ""));
    const isCommand = /\s/.test(value) && link !== "=";
    if (!isCommand && !VARIABLE.test(value) && (isSetApart || hasLettersAndDigits(value)))
      found.push([key.replace(/^bearer$/i, "token"), value]);
  }
  return found;
}

/** The credentials in one line of a document, each with its key if it has one. The rest of the line is no secret. */
export function credentialsInProse(line: string): [key: string | undefined, credential: string][] {
  const named = labelled(line).flatMap(([key, value]) =>
    credentialsIn(key, value).map((credential): [string, string] => [key, credential]),
  );
  const hasLogins = NAMES_A_LOGIN.test(line);
  // A word at a time, so that the rest of a sentence is not taken for a setting's value.
  const unnamed = (line.match(/[^\s`]+/g) ?? [])
    .map((word) => word.replace(/^[("'*<]+|[)"'*>.,;:]+$/g, ""))
    .flatMap((word) =>
      BARE_PAIR.test(word) && !USUAL_USER.test(word) && !hasLogins ? word.split(":") : word,
    )
    .flatMap((word) => credentialsIn("", word))
    .filter((word) => !VARIABLE.test(word) && (!IDENTIFIER.test(word) || NAMES_A_CREDENTIAL.test(line)));
  return [...named, ...unnamed.map((credential): [undefined, string] => [undefined, credential])];
}
