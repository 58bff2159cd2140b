/** All text that leaves omh, for a terminal, a log, a store or GitHub, goes through `mask`. */
import { statSync } from "node:fs";
import { basename } from "node:path";
import { listNames } from "../core/files.ts";
import { inHome } from "../core/paths.ts";
import { withNames } from "./marks.ts";
import { Masker } from "./masker.ts";
import { credentialsOf, readCheckoutRecord, recordsFolder } from "./record.ts";

/** A folder's time is coarser than the clock, so a change just after it was read may not move it. */
const SETTLED_MS = 50;

let loaded: { version: string; masker: Masker } | undefined;

function load(): Masker {
  const names = listNames(recordsFolder()).filter((name) => name.endsWith(".json"));
  const records = names.flatMap((name) => readCheckoutRecord(basename(name, ".json")) ?? []);
  // A password that is also the project's name is in every path that omh prints, and those must stay usable.
  const places = [inHome(), ...records.map(({ root }) => root)].join("\n").toLowerCase();
  const masks = withNames([], records.flatMap(credentialsOf));
  return new Masker(masks.filter(({ text }) => !places.includes(text.toLowerCase())));
}

function current(): Masker | undefined {
  const changedAt = statSync(recordsFolder(), { throwIfNoEntry: false })?.mtimeMs;
  if (changedAt === undefined) return undefined;
  const version = `${recordsFolder()} ${changedAt} ${Math.abs(Date.now() - changedAt) < SETTLED_MS && Math.random()}`;
  if (loaded?.version !== version) loaded = { version, masker: load() };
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
