/** All text that leaves omh, for a terminal, a log, a store or GitHub, goes through `mask`. */
import { statSync } from "node:fs";
import { digest } from "../../core/digest.ts";
import { listNames } from "../../core/files.ts";
import { checkoutWithKey } from "../../home/checkouts.ts";
import { omhHome } from "../../home/layout.ts";
import { isWord } from "./forms.ts";
import { type Mask, withNames } from "./marks.ts";
import { Masker } from "./masker.ts";
import { credentialsOf, readCheckoutRecord, recordsFolder } from "./record.ts";

/** A folder's time is coarser than the clock, so a change just after it was read may not move it. */
const SETTLED_MS = 50;

let loaded: { version: string; isSettled: boolean; masker: Masker } | undefined;

function load(): Masker {
  const keys = listNames(recordsFolder()).flatMap((name) => /^(.+)\.json$/.exec(name)?.[1] ?? []);
  const records = keys.flatMap((key) => readCheckoutRecord(key) ?? []);
  // A password that is also the project's name, or a word in its code, must not spoil paths and ordinary prose.
  const places = [omhHome(), ...keys.map((key) => checkoutWithKey(key).root)].join("\n").toLowerCase();
  const committed = new Set(records.flatMap(({ base }) => base?.held ?? []));
  const isCommon = ({ text }: Mask) =>
    places.includes(text.toLowerCase()) || (isWord(text) && committed.has(digest(text)));
  return new Masker(withNames([], records.flatMap(credentialsOf)).filter((each) => !isCommon(each)));
}

function current(): Masker | undefined {
  const changedAt = statSync(recordsFolder(), { throwIfNoEntry: false })?.mtimeMs;
  if (changedAt === undefined) return undefined;
  const version = `${recordsFolder()} ${changedAt}`;
  if (loaded?.version !== version || !loaded.isSettled)
    loaded = { version, isSettled: Math.abs(Date.now() - changedAt) > SETTLED_MS, masker: load() };
  return loaded.masker;
}

/** Replaces each credential that any checkout has carried. It throws if a record cannot be read. */
export function mask(text: string): string {
  return current()?.mask(text) ?? text;
}

/** JSON with its strings masked, or those of some fields. Keys and numbers stay as they are. */
export function maskedJson(value: unknown, { indent = 0, fields = /^/ } = {}): string {
  const masker = current();
  const replacer = (key: string, inner: unknown) =>
    typeof inner === "string" && fields.test(key) ? masker?.mask(inner) : inner;
  return JSON.stringify(value, masker && replacer, indent);
}
