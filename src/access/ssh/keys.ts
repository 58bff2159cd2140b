import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { messageOf, OmhError } from "../../core/errors.ts";
import { makeDirectory, readText, removeFile, writeAtomic } from "../../core/files.ts";
import type { Repo } from "../../core/session.ts";
import { inHome } from "../../home/layout.ts";
import { withLock } from "../../home/lock.ts";

export interface KeyFiles {
  /** The user's private key, which never enters a sandbox. */
  user: string;
  host: string;
  knownHosts: string;
}

export const hostKeyAlias = (repo: Repo): string => `omh-${repo.key}`;

export function keyFiles(repo: Repo): KeyFiles {
  const folder = inHome.keys(repo.key);
  return {
    user: join(folder, "id_ed25519"),
    host: join(folder, "host_ed25519"),
    knownHosts: join(folder, "known_hosts"),
  };
}

async function generate(path: string): Promise<void> {
  for (const half of [path, `${path}.pub`]) removeFile(half);
  await promisify(execFile)("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "omh", "-f", path]).catch(
    (error) => {
      throw new OmhError("program_failed", "ssh-keygen could not make this checkout's SSH keys", {
        evidence: messageOf(error),
        remedy: "Install OpenSSH's client, then run the command again.",
      });
    },
  );
}

/** Makes a checkout's keys once. The host's is pinned before any connection, so ssh has nothing to ask. */
export async function ensureKeys(repo: Repo): Promise<KeyFiles> {
  const files = keyFiles(repo);
  await withLock(`keys-${repo.key}`, async () => {
    if (Object.values(files).every(existsSync)) return;
    makeDirectory(inHome.keys(repo.key));
    removeFile(files.knownHosts);
    await Promise.all([generate(files.user), generate(files.host)]);
    writeAtomic(files.knownHosts, `${hostKeyAlias(repo)} ${readText(`${files.host}.pub`)}`);
  });
  return files;
}
