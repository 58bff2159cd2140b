import { chmodSync, mkdirSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { writeAtomic } from "../core/files.ts";
import { readVerbatim, requireSize, statSource, withoutBomOrCrlf } from "./source.ts";

/** Replaces a person's file, keeping its mode, its BOM, its line ends and any symlink that leads to it. */
export function saveSource(path: string, text: string, newMode: number): void {
  const stats = statSource(path);
  const before = readVerbatim(path) ?? "";
  const clean = withoutBomOrCrlf(text);
  const body = before.includes("\r\n") ? clean.replaceAll("\n", "\r\n") : clean;
  const content = before.startsWith("\ufeff") ? `\ufeff${body}` : body;
  // A file that omh would not read again would stop every launch.
  requireSize(`the new ${path}`, Buffer.byteLength(content));
  const target = stats ? realpathSync(path) : path;
  if (newMode & 0o044) mkdirSync(dirname(target), { recursive: true });
  writeAtomic(target, content, newMode);
  if (stats) chmodSync(target, stats.mode & 0o777);
}
