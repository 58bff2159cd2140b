/** Git's paths and messages are bytes and need not be UTF-8. A raw string holds one byte in each character. */

export const bytesOf = (raw: string): Buffer => Buffer.from(raw, "latin1");
export const rawOf = (text: string): string => Buffer.from(text).toString("latin1");
export const textOf = (raw: string): string => bytesOf(raw).toString();

/** The input of a `-z --stdin` command. */
export const nulSeparated = (raws: readonly string[]): Buffer =>
  bytesOf(raws.map((raw) => `${raw}\0`).join(""));

export const isUnder = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(`${folder}/`);

/** The folders that lead to a path, the outermost first. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let slash = path.indexOf("/"); slash >= 0; slash = path.indexOf("/", slash + 1)) {
    folders.push(path.slice(0, slash));
  }
  return folders;
}

/** A test for being one of `folders` or below one, which takes no longer when they are many. */
export function underAny(folders: readonly string[]): (path: string) => boolean {
  const all = new Set(folders);
  return (path) => all.size > 0 && (all.has(path) || foldersAbove(path).some((folder) => all.has(folder)));
}

/** Git's C-style quoting, which any command that reads one path a line accepts. */
export function quoted(raw: string): string {
  const octal = (byte: string) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${raw.replace(/[^ -~]|["\\]/g, octal)}"`;
}

/** The first few of some raw paths, one a line, for a message. */
export function listed(raws: readonly string[], limit = 10): string {
  const rest = raws.length > limit ? [`and ${raws.length - limit} more`] : [];
  return [...raws.slice(0, limit).map((raw) => textOf(raw).replaceAll("\n", "\\n")), ...rest].join("\n");
}
