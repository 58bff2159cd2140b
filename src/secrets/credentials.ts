/** Which parts of a value a program would use as a credential. */

import { unlessThrown } from "../core/errors.ts";
import { isTrivial } from "./trivial.ts";

const PASSWORD =
  /(password|passwd|passphrase)s?$|^(db|pg|mysql|root|user|admin|smtp|ssh|key|store|require)?(pass|pwd)$|^(pw|pin|psk|mnemonic)$/;
const CREDENTIAL =
  /(secret|token|credential)s?$|(api|access|secret|private|master|license|signing|auth)keys?$|^(keys?|creds|auth|authorization|pat|salt|pepper|cookie|sig)$/;
/** Words after which a name still means the same, as in `SECRET_KEY_BASE` and `PASSWORD_PROD`. */
const QUALIFIER = /^(\d+|prod|production|dev|test|staging|live|old|new|base|b|value|list|primary|secondary)$/;
const OTHER_KEY = /^(partition|sort|cache|foreign|routing|hash|range|object|hot|public|publishable|i18n)$/;
const DESCRIBES =
  /^(path|file|dir|url|uri|endpoint|domain|host|port|region|header|name|user|username|id|arn|type|ttl|expir\w*|timeout|length|alg\w*|provider|mode|prefix|version|sha|commit|digest|checksum|image|tag|model|agent|redirect|scopes?)$/;
const HOLDS_A_LOGIN = /user|login|account|admin|basic|proxy/i;
export const USUAL_USER = /^(admin|administrator|root|user|sa|elastic):/i;

const KNOWN_PREFIX =
  /^(gh[pousr]_|github_pat_|glpat-|[sr]k[-_]|whsec_|xox[abprs]-|AIza|npm_|A[KS]IA)(?=.*[A-Z\d])/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const PLACEHOLDER = /^<.*>$|^\$[{(].*[})]$|^\{\{.*\}\}$|^your[-_ ]/i;
const PATH =
  /^(~|\.{0,2})(\/[a-z_.][a-z\d_.-]*)+\/?$|^[\w~./\\: -]+\.(json|pem|key|crt|p12|pfx|jks|txt|ya?ml)$/;
const DOMAIN = /^([\w.+-]+@)?([a-z\d-]+\.)+[a-z]{2,12}(:\d+)?$/;
const URLS =
  /\b[a-z][\w+]*:\/\/(?:([^\s:/@]*)(?::((?:(?![,;]\w+:\/\/)[^\s/])+|(?!\d+[/,;])[^\s@]+))?@)?([^\s/?#"'`<>,;]*)((?:(?![,;]\w+:\/\/)[^\s?#"'`<>)])*)/gi;

/** Settings inside a value: a connection string's, a query's, a command's, a header, and JSON. */
const SETTINGS = [
  /(?:^|[;"']\s*)([\w -]+?)\s*=\s*([^\s;"'{][^;"]*?)\s*(?=;|"|$)(?<!&\w+=.*)/g,
  /(?<![\w.-])-*([\w.-]+)\s*=\s*(?:"([^"]+)"|'([^']+)'|\{([^}]+)\}|([^\s"'&;`]+))/g,
  /\\?["']([\w.-]+)\\?["']\s*:\s*(?:"((?:[^"\\]|\\.)*)"|\\"(.*?)\\"|'([^']*)')/g,
  /["']([\w.-]+)["']\s*:\s*\[\s*["']([^\]]*)["']\s*\]/g,
  /(?<!\S)--([\w-]+) +["']?([^\s"'`-][^\s"'`]*\d[^\s"'`]*)/g,
  /(?<![\w-])([\w-]+): *((?:Bearer|Basic|token) [^\s"'`,;]+|(?<= )[^\s"'`,;\d]*\d[^\s"'`,;]*)/g,
];

/** Passwords that only their place names: Oracle's `user/password@`, and the `-p` of MySQL's clients. */
const PLACED_PASSWORDS = [
  /:oracle:\w+:\w+\/([^\s@]+)@/g,
  /\b(?:mysql|mariadb)\w* .{0,200}?(?<= )-p["']?([^\s"'`]+)/g,
];

const wordsOf = (key: string) =>
  key
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .match(/[a-z]+|\d+/g) ?? [];

/** How surely a key says that its value is a credential. `other` is a key that says it is something else. */
function meaningOf(key: string): "password" | "credential" | "perhaps" | "other" | "nothing" {
  const words = wordsOf(key);
  while (words.length > 1 && QUALIFIER.test(words.at(-1) ?? "")) words.pop();
  const [last = "", before = ""] = words.toReversed();
  if (PASSWORD.test(last)) return "password";
  if (/^keys?$/.test(last) && OTHER_KEY.test(before)) return "other";
  if (CREDENTIAL.test(last)) return "credential";
  if (DESCRIBES.test(last)) return "other";
  return words.some((word) => PASSWORD.test(word) || CREDENTIAL.test(word)) ? "perhaps" : "nothing";
}

export const hasLettersAndDigits = (text: string): boolean => /\p{L}/u.test(text) && /\d/.test(text);

/** Whether a machine made it up, where a person would have used words. */
function looksRandom(word: string): boolean {
  if (word.length < 16) return false;
  if (KNOWN_PREFIX.test(word) || UUID.test(word)) return true;
  const alternates = (run: string) => (run.match(/\d+|\D+/g) ?? []).length > 3;
  if (word.match(/[a-z\d]{12,}/gi)?.some(alternates)) return true;
  const [upper = 0, lower = 0] = [/[A-Z]/g, /[a-z]/g].map((letters) => word.match(letters)?.length);
  const turns = word.match(/[a-z][A-Z\d]/g)?.length ?? 0;
  return word.length >= 20 && upper > lower / 2 && turns >= word.length / 8;
}

const randomWordsIn = (text: string): string[] => (text.match(/[\w+-]{16,}/g) ?? []).filter(looksRandom);

function percentDecoded(text: string): string {
  return unlessThrown(() => decodeURIComponent(text)) ?? text;
}

/** Whoever knows a webhook's address can post to it, so its last segment is the credential. */
function inUrls(key: string, value: string): string[] {
  return [...value.matchAll(URLS)].flatMap(([, user = "", password, host = "", path = ""]) => {
    const segments = path.split("/").filter(Boolean);
    const last = segments.at(-1) ?? "";
    const isWords = /^([A-Z]?[a-z]{1,15}([-_.]|(?=[A-Z])|\d{0,2}$))+$/.test(last.slice(0, 40));
    // A service issues these, where `/webhooks/stripe-events` is a route of the user's own.
    const followsAnId =
      /^(?!v\d+$).*\d/.test(segments.at(-2) ?? "") || (/hook/.test(host) && segments.length > 2);
    const isIssued = followsAnId && !/^[a-z_-]{0,15}$/.test(last);
    const isWebhook = /hook/i.test(`${key} ${host}${path}`) && (isIssued || (last.length >= 8 && !isWords));
    return [
      ...(password ? [password, percentDecoded(password)] : []),
      ...(isWebhook ? [last] : []),
      ...[user, ...segments].flatMap(randomWordsIn),
    ];
  });
}

/** The password of `user:password`, alone or before a host. */
function afterUser(text: string): string[] {
  const password = /^[\w.@+\\-]*:(?!\/\/)(.+)$/.exec(text)?.[1];
  return password
    ? [password, password.replace(/@((tcp|unix)\(.*|[\w-]+(\.[\w.-]+|(?=:\d))(:\d+)?(\/.*)?)$/, "")]
    : [];
}

/** What a Basic header, Docker's `auth` and npm's `_auth` encode. */
function encodedLogin(text: string): string[] {
  const decoded = /^[A-Za-z\d+/]{8,}={0,2}$/.test(text) ? Buffer.from(text, "base64").toString("latin1") : "";
  return /^[ -~]+$/.test(decoded) ? afterUser(decoded) : [];
}

/** The credential in `service=key`, as in a cookie, and in `user/password`. */
function afterName(text: string): string[] {
  return [/^[\w.-]{1,24}=([^=].*)$|^[a-z][a-z\d_]*\/([^/]+)$/.exec(text)?.slice(1).join("") ?? ""].filter(
    hasLettersAndDigits,
  );
}

/** A value that is known to be a credential, and each part of it that a program would use alone. */
function withParts(value: string, isPassword: boolean): string[] {
  const whole = /^(?:Bearer|Basic|token)(?: |%20)(\S+)$/i.exec(value)?.[1] ?? value;
  const lines = whole.split(/\\n|\r?\n/).filter((line) => !line.startsWith("-----"));
  return lines.flatMap((line) => {
    const listed = line.split(/[,;|]/).map((item) => item.trim().replace(/^[["']+|[\]"']+$/g, ""));
    // The words of a passphrase are no credentials by themselves.
    const spaced = isPassword ? [] : line.split(/\s+/).filter(hasLettersAndDigits);
    const items = [...listed, ...spaced.map((item) => item.replace(/[,;]$/, ""))];
    const parts = items.flatMap((item) => [
      item,
      ...afterUser(item),
      ...encodedLogin(item),
      ...(isPassword ? [] : afterName(item)),
    ]);
    // Some readers of a .env take a `#` for the start of a comment, and others do not.
    const beforeComment = [line, ...afterUser(line)].map((part) => part.replace(/\s*#.*/, ""));
    return [line, line.replace(/\\(["'\\$])/g, "$1"), ...parts, ...beforeComment];
  });
}

function isNamedCredential(key: string, value: string): boolean {
  const meaning = meaningOf(key);
  if (PLACEHOLDER.test(value) || /^[a-z][\w+]*:\/\/|^\{\s*\\?"/i.test(value)) return false;
  if (meaning === "password") return !PATH.test(value) && !(key === "PWD" && value.startsWith("/"));
  if (PATH.test(value) || /^\d{0,11}$/.test(value)) return false;
  const isOneWord = hasLettersAndDigits(value) && !/\s/.test(value) && !DOMAIN.test(value);
  return meaning === "credential" || (meaning === "perhaps" && isOneWord);
}

/** Under a key that names no credential, `node:20-alpine` and `db:5432` must not be taken for logins. */
function inLogins(key: string, value: string): string[] {
  const isPassword = (item: string) => (text: string) =>
    HOLDS_A_LOGIN.test(key) || (USUAL_USER.test(item) && hasLettersAndDigits(text))
      ? !/^\d{1,5}(\/|$)/.test(text)
      : hasLettersAndDigits(text) && /^(?!v?\d+[.:/-])[^:/]{8,}$/.test(text) && !/^[a-z]+[-.]/.test(text);
  return value
    .split(/[\s,;]+/)
    .map((item) => item.replace(/^[`"']+|[`"'.]+$/g, "").replace(/@(tcp|unix)\(.*/, ""))
    .filter((item) => !/^(sha\d+|md5|mailto):/i.test(item))
    .flatMap((item) => afterUser(item).filter(isPassword(item)));
}

function byLooks(key: string, value: string): string[] {
  if (meaningOf(key) === "other" && !KNOWN_PREFIX.test(value)) return [];
  if (DOMAIN.test(value) || PATH.test(value) || /^(ssh|ecdsa)-\S+ AAAA/.test(value)) return [];
  const isOneWord = /^[\w+/.~-]+={0,2}$/.test(value);
  const random = isOneWord ? [value].filter(looksRandom) : randomWordsIn(value.replace(URLS, " "));
  return [...random, ...inLogins(key, value)];
}

function inSettings(value: string): string[] {
  const settings = SETTINGS.flatMap((pattern) => [...value.matchAll(pattern)]);
  return settings.flatMap(([, name = "", ...written]) => {
    const inner = written.find(Boolean) ?? "";
    return isNamedCredential(name, inner) ? withParts(inner, meaningOf(name) === "password") : [];
  });
}

export function credentialsIn(key: string, written: string): string[] {
  // A shell's default is the value that a program gets.
  const value = /^\$\{\w+:?[-=](.+)\}$/.exec(written)?.[1] ?? written;
  const placed = PLACED_PASSWORDS.flatMap((pattern) =>
    [...value.matchAll(pattern)].map(([, one = ""]) => one),
  );
  const own = isNamedCredential(key, value)
    ? withParts(value, meaningOf(key) === "password")
    : byLooks(key, value);
  const found = new Set([...own, ...inUrls(key, value), ...inSettings(value), ...placed]);
  return [...found].filter((part) => !isTrivial("password", part) && !PLACEHOLDER.test(part));
}

/** A shorter one turns up in ordinary text, so it is scanned for and not masked everywhere. */
export function isDistinctive(credential: string): boolean {
  return credential.length >= (/^[a-z]+$/i.test(credential) ? 8 : 6);
}
