import { isUtf8 } from "node:buffer";
import { posix } from "node:path";
import { rawOf, textOf } from "../git/raw.ts";
import { asAssignments } from "./assignments.ts";
import { credentialsIn, isDistinctive } from "./credentials.ts";
import type { Value } from "./masking/record.ts";
import { credentialsInProse, isProse } from "./prose.ts";
import type { Held } from "./record.ts";
import { isTrivial, namesSecret } from "./trivial.ts";

type Found = Pick<Value, "text" | "key" | "isCredential">;

/** A longer value is looked for in pieces of this size. */
const LONGEST = 64;
/** A larger file is data, and only a line of it that may name a credential is examined for one. */
const LARGEST_SETTINGS = 256 * 1024;
const MAY_NAME_A_CREDENTIAL = /pass|pwd|secret|token|key|auth|credential|hook|:\/\/[^\s/@]+@/i;
const MOST_NAMING_LINES = 5000;

const ASSIGNMENT = /^(?:export\s+|set\s+|-\s+)?["']?([\w.@/:-]*?[\w-])["']?\s*(?:=|:(?!\/\/|_))\s*(.*)$/;
const INNER_PAIRS = [
  /["']([\w.-]+)["']\s*[=:]\s*"((?:[^"\\]|\\.)*)"/g,
  /(?<![\w.-])([\w.-]+)\s*=\s*["']?([^\s"'&;,]+)/g,
  /\b(password|passwd)\s+(\S+)/g,
  /<([\w-]+)>([^<]+)</g,
];
const PRIVATE_KEY = "private key";
const TOKEN = /[\w+-]{20,}/g;
const STRUCTURE = /^(-----[A-Z0-9 ]+-----|\[[^\]]*\]|<[^>]*>|[^\p{L}\p{N}]*)$/u;

function decoded(bytes: Buffer): string | undefined {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
  if (encoding) return new TextDecoder(encoding).decode(bytes);
  if (bytes.includes(0)) return undefined;
  return isUtf8(bytes) ? new TextDecoder().decode(bytes) : bytes.toString("latin1");
}

/** The value without its quotes, or without the comment or comma that follows it. */
function bare(written: string): string {
  const inQuotes = /^(["'`])((?:\\.|(?!\1).)*)\1\s*[,;]?\s*(#.*)?$/.exec(written)?.[2];
  return inQuotes ?? written.replace(/(^|\s+)#\s.*$|\s+#.*$|[,;]$/, "").replace(/^["'`]|["'`]$/g, "");
}

/** What the scan looks for, of a value. */
export function needlesOf(raw: string): string[] {
  const starts = Array.from({ length: Math.ceil(raw.length / LONGEST) }, (_, at) => at * LONGEST);
  return starts.map((start) =>
    raw.slice(Math.max(0, Math.min(start, raw.length - LONGEST)), start + LONGEST),
  );
}

const tokensIn = (text: string) =>
  (text.match(TOKEN) ?? []).filter((word) => /\d/.test(word) && /[a-z]/i.test(word));

/** What may be secret in a value: itself, each line of it, and anything inside it that is named like a secret. */
function partsOf(key: string, value: string): string[] {
  if (isTrivial(key, value)) return [];
  const lines = value.split(/\\n|\r?\n/).filter((line) => !STRUCTURE.test(line) || line === value);
  const unescaped = value.includes("\\n") ? [] : [value.replace(/\\(["'\\$])/g, "$1")];
  const inner = INNER_PAIRS.flatMap((pattern) => [...value.matchAll(pattern)]).filter(([, name = ""]) =>
    namesSecret(name),
  );
  const afterScheme = /^(?:Bearer|Basic|token) (\S+)$/i.exec(value)?.[1] ?? [];
  const credentials = [inner.map(([, , found = ""]) => found), afterScheme].flat();
  const beforeComment = /^([^\s#]+)#/.exec(value)?.slice(1) ?? [];
  return [
    ...[...lines, ...unescaped, ...beforeComment].filter((line) => !isTrivial(key, line)),
    ...credentials.filter((found) => !isTrivial("password", found)),
    ...tokensIn(value),
  ];
}

/** The keys and values of one line. A line that has none is itself a value. */
function pairsIn(line: string): [key: string | undefined, value: string][] {
  const comment = /^(?:#+|;|\/\/\s)\s*(.*)$/.exec(line)?.[1];
  const [, key, written = ""] = ASSIGNMENT.exec(comment ?? line) ?? [];
  const value = bare(written);
  if (comment !== undefined) {
    // A key that was commented out may still be good, but prose and links are no secret.
    const isSetting = key && (namesSecret(key) || /:\/\/.*@/.test(value)) && !/\s/.test(value);
    return isSetting ? [[key, value]] : tokensIn(comment).map((token) => [key, token]);
  }
  const isPadding = /^=?$/.test(written) && line.endsWith("=") && /[a-z]/.test(line) && /[A-Z\d]/.test(line);
  const isInline = /^[{[]/.test(written);
  if (key && !isPadding && !isInline) {
    // In host:port:database:user:password, the last field is the one that matters.
    const last = /^[^\s=]+(?::[^\s:]*){3}:(.+)$/.exec(line)?.[1];
    return last
      ? [
          ["password", last],
          [key, value],
        ]
      : [[key, value]];
  }
  const text = isInline ? written : line;
  const inner = INNER_PAIRS.flatMap((pattern) => [...text.matchAll(pattern)]);
  if (inner.length > 0 && !isPadding) return inner.map(([, name, found = ""]) => [name, found]);
  const list = isInline ? /^\[(.*)\]/.exec(text)?.[1] : undefined;
  if (list) return list.split(",").map((item) => [key, bare(item.trim())]);
  const quotedItems = [...text.matchAll(/"([^"]+)"/g)].map(([, item = ""]) => item);
  const values =
    quotedItems.length > 0 ? quotedItems : STRUCTURE.test(text) ? [] : [bare(text.replace(/^-\s+/, ""))];
  return values.map((found) => [key && !isPadding ? key : undefined, found]);
}

const asCredential = (key: string | undefined, text: string): Found => ({
  text: rawOf(text),
  key,
  isCredential: isDistinctive(text),
});

const otherValues = (key: string | undefined, value: string): Found[] =>
  partsOf(key ?? "", value).map((text) => ({ text: rawOf(text), key, isCredential: false }));

/** `label` says what the value is, where it has no key of its own. */
function valuesOf(key: string | undefined, value: string, label = key ?? ""): Found[] {
  return [...credentialsIn(label, value).map((text) => asCredential(key, text)), ...otherValues(key, value)];
}

/** Stretches of a binary file that are varied enough to be its own. The first is often a format's header. */
function samples(bytes: Buffer): Found[] {
  const stride = Math.max(LONGEST, Math.ceil(bytes.length / 256));
  const first = bytes.length >= 4 * LONGEST ? stride : 0;
  const starts = Array.from(
    { length: Math.ceil((bytes.length - first) / stride) },
    (_, at) => first + at * stride,
  );
  return starts
    .map((start) => bytes.toString("latin1", start, start + LONGEST))
    .filter((text) => text.length >= 8 && new Set(text).size >= text.length / 4)
    .map((text) => ({ text, isCredential: false }));
}

/** The patterns above are not linear, so a long line is taken apart at its commas and then by length. */
const parts = (line: string): string[] =>
  line.length <= 8192 ? [line] : line.split(/(?<=",)/).flatMap((part) => part.match(/.{1,2048}/gs) ?? []);

/** What the lines after this one are, if it opens a list, a block or a PEM section. A certificate is only an id. */
function headingIn(line: string): string | undefined {
  if (/-----BEGIN[A-Z\d ]*-----$/.test(line))
    return /PRIVATE|SECRET/.test(line) ? PRIVATE_KEY : "certificate id";
  return /^["']?([\w.-]+)["']?\s*[:=]\s*(\[|[|>][+-]?)?$/.exec(line)?.[1];
}

function valuesInSettings(path: string, lines: string[], isData: boolean): Found[] {
  // A file of one line, such as secrets/db_password, is named for what it holds.
  const isOneValue = lines.filter(Boolean).length === 1;
  let heading = isOneValue ? posix.parse(path).name : "";
  return lines.flatMap((line) => {
    if (heading === PRIVATE_KEY && /^[\w+/]+=*$/.test(line)) return valuesOf(undefined, line, heading);
    const pairs = pairsIn(line);
    if (isData && !MAY_NAME_A_CREDENTIAL.test(line)) return pairs.flatMap((pair) => otherValues(...pair));
    const isComment = /^(#|;|\/\/\s)/.test(line);
    const values = pairs.flatMap(([key, value]) => valuesOf(key, value, key ?? (isComment ? "" : heading)));
    // Taking a line apart can split a login, or a password with spaces, that is plain in the whole line.
    const isCompound =
      !isComment && (pairs.length > 1 || line.startsWith("{") || /^[^\s="']+:[^\s/]\S*$/.test(line));
    const whole = isCompound ? credentialsIn(heading, line.replace(/^-\s+/, "")) : [];
    const isEnd = /^(-----END|\])/.test(line) || (/[:=]\s*[^\s=]/.test(line) && !line.startsWith("-"));
    heading = (pairs[0]?.[1] === line ? undefined : headingIn(line)) ?? (isEnd ? "" : heading);
    return [...values, ...whole.map((text) => asCredential(undefined, text))];
  });
}

/** Undefined for a binary file. */
const linesOf = (bytes: Buffer): string[] | undefined =>
  decoded(bytes)
    ?.split(/\r\n?|\n/)
    .flatMap((line) => parts(line.trim()));

function valuesInFile(path: string, bytes: Buffer): Found[] {
  const lines = linesOf(bytes);
  if (!lines) return samples(bytes);
  const isData = bytes.length > LARGEST_SETTINGS;
  const values = isProse(path)
    ? lines.flatMap(credentialsInProse).map(([key, credential]) => asCredential(key, credential))
    : valuesInSettings(path, isData ? lines : asAssignments(lines), isData);
  const isLatin1 = !isUtf8(bytes) && !bytes.includes(0);
  const asWritten = (value: Found) => ({ ...value, text: textOf(value.text), isCredential: false });
  return isLatin1 ? [...values, ...values.map(asWritten)] : values;
}

/** Every value in a carried file or a variable. The same one may come more than once. */
export function valuesIn({ name, kind, bytes }: Held): Value[] {
  const found = kind === "file" ? valuesInFile(name, bytes) : valuesOf(name, bytes.toString().trim());
  return found.map(({ text, key, isCredential }) => ({ text, key, isCredential, source: name, kind }));
}

/** What outlives a session. Of data, that is only the credentials. */
export function lastingValuesIn(held: Held): Value[] {
  if (held.bytes.length <= LARGEST_SETTINGS) return valuesIn(held);
  const lines = linesOf(held.bytes)?.filter((line) => MAY_NAME_A_CREDENTIAL.test(line)) ?? [];
  const bytes = Buffer.from(lines.slice(0, MOST_NAMING_LINES).join("\n"));
  return valuesIn({ ...held, bytes }).filter(({ isCredential }) => isCredential);
}
