/** The ways in which programs commonly write a value. */

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
/** Anything shorter turns up by chance in a lock file's hashes. */
const SHORTEST_ENCODED = 10;

export const inXml = (text: string): string =>
  text.replace(/[&<>"]/g, (special) => ENTITIES[special] as string);
const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Of base64, the characters that depend on these bytes alone, for each place in a group of three. */
export function inHexAndBase64(bytes: Buffer): string[] {
  const hex = bytes.toString("hex");
  const base64 = [0, 1, 2].map((before) => {
    const text = Buffer.concat([Buffer.alloc(before), bytes]).toString("base64");
    return text.slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3));
  });
  const urlSafe = base64.map((text) => text.replaceAll("+", "-").replaceAll("/", "_"));
  return [hex, hex.toUpperCase(), ...base64, ...urlSafe];
}

/** Python escapes all but ASCII in JSON, Go escapes HTML's characters, and PHP escapes slashes. */
export function inAnyJson(text: string): string[] {
  const json = inJson(text);
  const unit = (letter: string) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return [json, json.replace(/[^ -~]/g, unit), json.replace(/[&<>]/g, unit), json.replaceAll("/", "\\/")];
}

/** A word or a number may also be part of a longer one, or be there by chance. */
export const isWord = (text: string): boolean =>
  /^([A-Za-z][a-z_-]*|[A-Z_]+|\d+)$/.test(text) && text.length < 16;

/** The value as it is, escaped and encoded. In a host's name or a note's key it is in lower case. */
export function formsOf(text: string): string[] {
  const bytes = Buffer.from(text);
  const isPlain = /^[\w.-]+$/.test(text);
  const inQuery = () => `${new URLSearchParams({ "": text })}`.slice(1);
  const escaped = isPlain ? [] : [encodeURIComponent(`${bytes}`), inQuery(), inXml(text), ...inAnyJson(text)];
  const encoded = inHexAndBase64(bytes).filter(({ length }) => length >= SHORTEST_ENCODED);
  const asUtf16 = [...text].join("\0");
  const lower = text.toLowerCase();
  const slug = lower.match(/[a-z\d]+/g)?.join("-") ?? "";
  const folded = isWord(text) ? [] : [lower, ...(slug.length >= SHORTEST_ENCODED ? [slug] : [])];
  return [...new Set([text, ...folded, asUtf16, ...escaped, ...encoded])];
}
