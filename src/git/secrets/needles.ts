import { isUtf8 } from "node:buffer";
import { rawOf } from "../raw.ts";
import { isTrivial, namesSecret } from "./trivial.ts";

/** Some bytes to look for, as a raw string, and the key whose value they are. */
export interface Needle {
  text: string;
  key?: string;
}

/** A longer value is looked for in pieces of this size. */
const LONGEST = 64;

const ASSIGNMENT = /^(?:export\s+|set\s+|-\s+)?["']?([\w.@/:-]*?[\w-])["']?\s*(?:=|:(?!\/\/|_))\s*(.*)$/;
const INNER_PAIRS = [
  /["']([\w.-]+)["']\s*[=:]\s*"((?:[^"\\]|\\.)*)"/g,
  /(?<![\w.-])([\w.-]+)\s*=\s*["']?([^\s"'&;,]+)/g,
  /\b(password|passwd)\s+(\S+)/g,
  /<([\w-]+)>([^<]+)</g,
];
const URL_PASSWORD = /:\/\/[^\s:/@]*:([^\s/]+)@/g;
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

function pieces(raw: string): string[] {
  const starts = Array.from({ length: Math.ceil(raw.length / LONGEST) }, (_, at) => at * LONGEST);
  return starts.map((start) =>
    raw.slice(Math.max(0, Math.min(start, raw.length - LONGEST)), start + LONGEST),
  );
}

const tokensIn = (text: string) =>
  (text.match(TOKEN) ?? []).filter((word) => /\d/.test(word) && /[a-z]/i.test(word));

/** What to look for in a value: itself, each line of it, and any credential inside it. */
function partsOf(key: string, value: string): string[] {
  if (isTrivial(key, value)) return [];
  const lines = value.split(/\\n|\r?\n/).filter((line) => !STRUCTURE.test(line) || line === value);
  const passwords = [...value.matchAll(URL_PASSWORD)].map(([, password = ""]) => password);
  const unescaped = value.includes("\\n") ? [] : [value.replace(/\\(["'\\$])/g, "$1")];
  const inner = INNER_PAIRS.flatMap((pattern) => [...value.matchAll(pattern)]).filter(([, name = ""]) =>
    namesSecret(name),
  );
  const afterScheme = /^(?:Bearer|Basic|token) (\S+)$/i.exec(value)?.[1] ?? [];
  const credentials = [passwords, inner.map(([, , found = ""]) => found), afterScheme].flat();
  return [
    ...[...lines, ...unescaped].filter((line) => !isTrivial(key, line)),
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
          [undefined, last],
          [key, value],
        ]
      : [[key, value]];
  }
  const inner = INNER_PAIRS.flatMap((pattern) => [...line.matchAll(pattern)]);
  if (inner.length > 0 && !isPadding) return inner.map(([, name, found = ""]) => [name, found]);
  const text = isInline ? written : line;
  const quotedItems = [...text.matchAll(/"([^"]+)"/g)].map(([, item = ""]) => item);
  const values =
    quotedItems.length > 0 ? quotedItems : STRUCTURE.test(text) ? [] : [bare(text.replace(/^-\s+/, ""))];
  return values.map((found) => [key && !isPadding ? key : undefined, found]);
}

function needlesOf(key: string | undefined, value: string, encode = rawOf): Needle[] {
  return partsOf(key ?? "", value).flatMap((part) => pieces(encode(part)).map((text) => ({ text, key })));
}

/** Stretches of a binary file that are varied enough to be its own. The first is often a format's header. */
function samples(bytes: Buffer): Needle[] {
  const stride = Math.max(LONGEST, Math.ceil(bytes.length / 256));
  const first = bytes.length >= 4 * LONGEST ? stride : 0;
  const starts = Array.from(
    { length: Math.ceil((bytes.length - first) / stride) },
    (_, at) => first + at * stride,
  );
  return starts
    .map((start) => bytes.toString("latin1", start, start + LONGEST))
    .filter((text) => text.length >= 8 && new Set(text).size >= text.length / 4)
    .map((text) => ({ text }));
}

/** The patterns above are not linear, so a long line is taken apart at its commas and then by length. */
const parts = (line: string): string[] =>
  line.length <= 8192 ? [line] : line.split(/(?<=",)/).flatMap((part) => part.match(/.{1,2048}/gs) ?? []);

export function needlesInFile(bytes: Buffer): Needle[] {
  const text = decoded(bytes);
  if (text === undefined) return samples(bytes);
  const isLatin1 = !isUtf8(bytes) && !bytes.includes(0);
  const lines = text.split(/\r\n?|\n/).flatMap((line) => parts(line.trim()));
  const pairs = lines.flatMap(pairsIn);
  return pairs.flatMap(([key, value]) => [
    ...needlesOf(key, value),
    ...(isLatin1 ? needlesOf(key, value, (part) => part) : []),
  ]);
}

export const needlesInVariable = (name: string, value: string): Needle[] => needlesOf(name, value.trim());
