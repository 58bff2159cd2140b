import { messageOf, OmhError } from "./errors.ts";
import { readText, writeAtomic } from "./files.ts";
import type { Flush } from "./flush.ts";

export interface Store<T> {
  read(path: string): T | undefined;
  /** For a store that has older formats to migrate. */
  readWithFormat(path: string): (T & { format: number }) | undefined;
  write(path: string, value: T, flush?: Flush): void;
}

/** Refuses what a later release wrote, so that it is never misread or rewritten. */
export function requireKnownFormat(path: string, found: number, known: number): void {
  if (found <= known) return;
  throw new OmhError(
    "store_too_new",
    `${path} has format ${found}, and this omh reads formats up to ${known}`,
    {
      remedy: "A newer omh wrote it. Upgrade omh; the file has not been changed.",
    },
  );
}

function parse(path: string, text: string): { format: number } {
  try {
    const value = JSON.parse(text);
    if (!Number.isInteger(value?.format)) throw new Error("it has no format version");
    return value;
  } catch (error) {
    throw new OmhError("store_damaged", `${path} is damaged`, {
      evidence: messageOf(error),
      remedy: "Restore it from a backup, or move it aside and run the command again.",
    });
  }
}

/** A JSON file that only omh writes, carrying its format version. One that guards work or a secret has a `usualFlush`. */
export function jsonStore<T extends object>(format: number, usualFlush?: Flush): Store<T> {
  const readWithFormat = (path: string) => {
    const text = readText(path);
    if (text === undefined) return undefined;
    const value = parse(path, text);
    requireKnownFormat(path, value.format, format);
    return value as T & { format: number };
  };
  return {
    readWithFormat,
    read(path) {
      const stored = readWithFormat(path);
      if (!stored) return undefined;
      const { format: _, ...value } = stored;
      return value as T;
    },
    write(path, value, flush = usualFlush) {
      writeAtomic(path, `${JSON.stringify({ format, ...value }, null, 2)}\n`, 0o600, flush);
    },
  };
}
