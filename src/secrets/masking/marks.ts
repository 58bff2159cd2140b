import { posix } from "node:path";
import type { Value } from "./record.ts";

/** A credential, and the name that stands for it. */
export interface Mask {
  text: string;
  name: string;
}

export const MARK_START = "[secret:";

export const markFor = (name: string): string => `${MARK_START}${name}]`;

/** Its key, or else its file's name, in letters that need no escape anywhere. */
export function nameFor({ key, source }: Pick<Value, "key" | "source">): string {
  const name = key?.replace(/.*[/:]/, "") || posix.basename(source);
  return name.replace(/[^\w.-]+/g, "_").slice(0, 64);
}

/** Names each credential that has no name yet. One name never stands for two, so that a mark can be undone. */
export function withNames(named: Mask[], credentials: Value[]): Mask[] {
  const masks = new Map(named.map((mask) => [mask.text, mask]));
  const taken = new Set(named.map(({ name }) => name));
  const texts = new Set(credentials.map(({ text }) => text));
  const counts = new Map<string, number>();
  for (const value of credentials) {
    const text = Buffer.from(value.text, "latin1").toString();
    if (masks.has(text)) continue;
    // In `id:secret`, the key may itself be a credential.
    const wanted = nameFor(texts.has(value.key ?? "") ? { source: value.source } : value);
    let [name, count] = [wanted, counts.get(wanted) ?? 1];
    while (taken.has(name)) name = `${wanted}~${++count}`;
    counts.set(wanted, count);
    taken.add(name);
    masks.set(text, { text, name });
  }
  return [...masks.values()];
}

/** The bytes with each known mark's value in its place. */
export function unmask(bytes: Buffer, masks: Mask[]): Buffer {
  const values = new Map(
    masks.map(({ text, name }) => [markFor(name), Buffer.from(text).toString("latin1")]),
  );
  const restored = bytes
    .toString("latin1")
    .replace(/\[secret:[\w.~-]+\]/g, (mark) => values.get(mark) ?? mark);
  return Buffer.from(restored, "latin1");
}
