import { ignored } from "../core/debug.ts";
import { readText, writeAtomic } from "../core/files.ts";
import { certificatesIn, unwrapped } from "../core/pem.ts";
import type { Repo } from "../core/session.ts";
import { withLock } from "../home/lock.ts";
import { certificatesStamp, hostCertificates } from "../host/certificates.ts";
import { readKeychain } from "../host/keychain.ts";
import { inGatewayHome, TRUST_FILES } from "../sandbox/plan/network.ts";
import { AUTHORITY_FILE, ROOTS_FILE } from "./guest/grant.ts";

async function writeTrust(repo: Repo, caFiles: string[]): Promise<void> {
  const { authorityCertificate, newKey } = await import("./guest/certificates.ts");
  const { rootCertificates } = await import("node:tls");
  const keyFile = inGatewayHome(repo, "grants", AUTHORITY_FILE);
  const key = readText(keyFile) ?? newKey();
  const own = await authorityCertificate(key);
  const roots = hostCertificates(caFiles);
  // Node parses this file at every start, so it gets only what it lacks.
  const known = new Set(rootCertificates.map(unwrapped));
  const extra = certificatesIn(roots).filter((certificate) => !known.has(unwrapped(certificate)));
  writeAtomic(keyFile, key);
  writeAtomic(inGatewayHome(repo, "grants", ROOTS_FILE), roots);
  writeAtomic(inGatewayHome(repo, "trust", TRUST_FILES.all), `${own}${roots}`, 0o644);
  writeAtomic(inGatewayHome(repo, "trust", TRUST_FILES.extra), `${own}${extra.join("\n")}\n`, 0o644);
}

/** The repository's own certificate authority, and the host's, for the gateway and the sandboxes. */
export async function ensureTrust(repo: Repo, caFiles: string[]): Promise<void> {
  await readKeychain("if-unread").catch(ignored);
  const stamp = certificatesStamp(caFiles);
  const stampFile = inGatewayHome(repo, "trust-sources");
  if (readText(stampFile) === stamp) return;
  await withLock(`authority-${repo.key}`, async () => {
    await writeTrust(repo, caFiles);
    writeAtomic(stampFile, stamp);
  });
}

/** For when the agent has started, since reading a Mac's Keychain can take seconds. */
export async function refreshTrust(repo: Repo, caFiles: string[]): Promise<void> {
  if (await readKeychain("if-stale").catch(ignored)) await ensureTrust(repo, caFiles);
}
