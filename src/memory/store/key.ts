import { OmhError } from "../../core/errors.ts";
import { printableLine } from "../../core/text.ts";

export const MAX_DEPTH = 12;
const MAX_PART_BYTES = 200;
const SLUG_LETTERS = 60;
const PART = /^[\p{L}\p{N}_][\p{L}\p{N}\p{M}_.-]*$/u;

export const DEFAULT_TEMPLATES = { surprise: "surprise/{{slug}}", stub: "{{path}}" };
export type Templates = typeof DEFAULT_TEMPLATES;

/** A key is also its note's path, so no part may start with a dot or be empty. */
export function isKey(text: string): boolean {
  const parts = text.split("/");
  return (
    parts.length <= MAX_DEPTH &&
    parts.every((part) => PART.test(part) && Buffer.byteLength(part) <= MAX_PART_BYTES)
  );
}

export function requireKey(text: string): string {
  if (isKey(text)) return text;
  throw new OmhError("invalid_input", `"${printableLine(text.slice(0, 200))}" is not a note's key`, {
    remedy: "A key is letters, digits and . _ - in parts joined by /, such as surprise/tests-need-redis.",
  });
}

function firstSentence(text: string): string {
  return text.trim().split(/(?<=[.!?])\s|(?<=[。！？])|\n\s*\n/, 1)[0] ?? "";
}

/** The first sentence in lower case, with hyphens between its words. */
export function slugOf(observation: string): string {
  const words = firstSentence(observation)
    .normalize("NFKD")
    .replace(/[\u0300-\u036f'’]/g, "")
    .normalize("NFC")
    .toLowerCase()
    .match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu);
  const letters = [...(words ?? ["note"]).join("-")];
  // Room is left for a suffix in any script.
  const limit = letters.every((letter) => letter < "\u0800") ? SLUG_LETTERS : SLUG_LETTERS - 15;
  const cut = letters.slice(0, limit + 1).join("");
  return letters.length <= limit ? cut : cut.replace(/-[^-]*$/u, "");
}

/** A document's path without its extension, and with hyphens for what a key cannot hold. */
export function pathKeyOf(path: string): string {
  return path
    .replace(/\.[^./]+$/, "")
    .split("/")
    .map((part) => part.replace(/[^\p{L}\p{N}\p{M}_.-]+/gu, "-").replace(/^[.\p{M}-]+/u, "") || "_")
    .join("/");
}

export function fillKey(template: string, name: "slug" | "path", value: string): string {
  return template.split(`{{${name}}}`).join(value);
}
