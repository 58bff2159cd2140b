import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { extract, type Headers } from "tar-fs";
import { OmhError } from "../core/errors.ts";

export const LIMITS = { bytes: 2 * 1024 ** 3, entries: 50_000 };

/** Git runs programs that a repository's own folder names. HFS+ ignores some invisible letters, and case. */
export const isGitFolder = (name: string) => /^(\.git[. ]*|git~1)$/i.test(name.replace(/\p{Cf}/gu, ""));

/**
 * Unpacks what a sandbox sent into a new, empty folder. Only plain files and folders are made, so nothing
 * can lead out of it. Returns the names that were left out.
 */
export async function unpackUntrusted(archive: Readable, folder: string, limits = LIMITS): Promise<string[]> {
  const skipped = new Set<string>();
  const seen = { bytes: 0, entries: 0 };
  const ignore = (_path: string, header?: Headers): boolean => {
    const names = header?.name.split("/") ?? [];
    const git = names.findIndex(isGitFolder);
    seen.bytes += header?.size ?? 0;
    seen.entries += 1;
    if (seen.bytes > limits.bytes || seen.entries > limits.entries) {
      const message = `omh copies out at most ${limits.bytes / 1024 ** 3} GiB and ${limits.entries} files at once`;
      archive.destroy(
        new OmhError("limit_exceeded", message, { remedy: "Copy less, or use rsync: omh s attach" }),
      );
      return true;
    }
    if (git < 0 && !names.includes("..") && ["file", "directory"].includes(header?.type ?? "")) return false;
    skipped.add(names.slice(0, git < 0 ? undefined : git + 1).join("/"));
    return true;
  };
  const map = (header: Headers): Headers => ({
    ...header,
    mode: header.type === "directory" || header.mode & 0o100 ? 0o755 : 0o644,
  });
  const options = { ignore, map, chown: false };
  await pipeline(archive, extract(folder, options));
  return [...skipped];
}
