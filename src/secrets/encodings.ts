import { bytesOf } from "../git/raw.ts";
import { inHexAndBase64, inXml } from "./masking/forms.ts";

/** A secret in disguise is found by undoing escapes in what is searched, and by encoding what is sought. */

const code = (letter: string) => letter.charCodeAt(0);
const [PERCENT, BACKSLASH, SPACE, LINE_BREAK] = [code("%"), code("\\"), code(" "), code("\n")];
const [U, X] = [code("u"), code("x")];

const byByte = (value: (letter: string) => number) =>
  Int16Array.from({ length: 256 }, (_, byte) => value(String.fromCharCode(byte)));

const DIGITS = byByte((letter) => "0123456789abcdef".indexOf(letter.toLowerCase()));
/** What a byte is searched as. Zero is left out. */
const FOLDED = byByte(
  (letter) => ({ "+": SPACE, "\t": LINE_BREAK, "\r": LINE_BREAK, "\\": 0 })[letter] ?? code(letter),
);
const IS_PLAIN = byByte((letter) => Number(!"\0\t\n\r%+\\".includes(letter)));
/** What a backslash and this byte stand for, if they are an escape. */
const AFTER_BACKSLASH = byByte((letter) => ("nrt".includes(letter) ? LINE_BREAK : letter === "\\" ? 0 : -1));

/** The number that so many hex digits spell, or a negative one. */
function hexAt(bytes: Buffer, at: number, digits: number): number {
  let value = 0;
  for (let index = at; index < at + digits; index++)
    value = (value << 4) | (DIGITS[bytes[index] ?? 0] as number);
  return value;
}

const unitAt = (bytes: Buffer, at: number) =>
  bytes[at] === BACKSLASH && bytes[at + 1] === U ? hexAt(bytes, at + 2, 4) : -1;

/**
 * `bytes` with URL and JSON escapes undone, `+` as a space, and no backslashes, NULs, tabs, line breaks or
 * indentation. `spans` gets where each byte of the result came from, as a start and an end.
 */
export function unescaped(bytes: Buffer, spans?: number[]): Buffer {
  const result = Buffer.allocUnsafe(bytes.length);
  let [length, lineStart] = [0, -1];
  for (let at = 0; at < bytes.length; ) {
    let meant = bytes[at] as number;
    if (IS_PLAIN[meant] === 1 && length !== lineStart && !spans) {
      result[length++] = meant;
      at++;
      continue;
    }
    const start = at++;
    const next = bytes[at] ?? 0;
    const unit = unitAt(bytes, start);
    if (unit >= 0x80) {
      const low = unit >> 10 === 0x36 ? unitAt(bytes, start + 6) : -1;
      const written = result.write(
        low < 0 ? String.fromCharCode(unit) : String.fromCharCode(unit, low),
        length,
      );
      at += low < 0 ? 5 : 11;
      for (let count = 0; count < written; count++) spans?.push(start, at);
      length += written;
      continue;
    }
    if (unit >= 0) {
      meant = unit;
      at += 5;
    } else if (meant === BACKSLASH && (AFTER_BACKSLASH[next] as number) >= 0) {
      meant = AFTER_BACKSLASH[next] as number;
      at += 1;
    } else if (meant === PERCENT || (meant === BACKSLASH && next === X)) {
      const digits = meant === PERCENT ? at : at + 1;
      const byte = hexAt(bytes, digits, 2);
      if (byte >= 0) [meant, at] = [byte, digits + 2];
    }
    const folded = FOLDED[meant] as number;
    if (folded === LINE_BREAK) lineStart = length;
    else if (folded !== 0 && (meant !== SPACE || length !== lineStart)) {
      spans?.push(start, at);
      result[length++] = folded;
    }
  }
  return result.subarray(0, length);
}

/** What `unescaped` makes of a raw string in each common encoding. */
export function encodedForms(raw: string): string[] {
  const forms = new Set([
    raw,
    raw.replace(/[%\\]/g, encodeURIComponent),
    raw.replaceAll("\\", "\\\\"),
    inXml(raw),
    ...inHexAndBase64(bytesOf(raw)),
  ]);
  return [...forms].map((form) => unescaped(bytesOf(form)).toString("latin1"));
}
