import { mkdtempSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { context } from "../core/context.ts";
import { OmhError, unlessThrown } from "../core/errors.ts";
import { readText, removeAll, writeAtomic } from "../core/files.ts";
import { certificatesIn } from "../core/pem.ts";
import { inHome } from "../home/layout.ts";
import { runHostProgram } from "./program.ts";

// Node's own reader of the Keychain is absent from Node 20, and can block for ten seconds on a company's Mac.

const FRESH_MS = 3_600_000;
/** Where a company's management puts its certificates. The login keychain changes too often to go by. */
const SYSTEM_KEYCHAIN = "/Library/Keychains/System.keychain";

/** A copy of the certificate authorities in a Mac's keychains that it trusts for TLS. */
export const keychainFile = (): string => inHome.keychain();

const modifiedAt = (path: string) => statSync(path, { throwIfNoEntry: false })?.mtimeMs;

/** Mail collects hundreds of people's certificates, which could vouch for no server. */
function couldBeRoot(pem: string): boolean {
  const { X509Certificate } = process.getBuiltinModule("node:crypto");
  const certificate = unlessThrown(() => new X509Certificate(pem));
  if (!certificate) return false;
  const { ca, issuer, subject, validTo } = certificate;
  return (ca || issuer === subject) && Date.parse(validTo) > Date.now();
}

/** A keychain also holds certificates that nobody trusts, so macOS is asked about each. `-L` keeps it off the network. */
async function isTrusted(pem: string, file: string): Promise<boolean> {
  writeFileSync(file, `${pem}\n`);
  return (await runHostProgram(["security", "verify-cert", "-c", file, "-p", "ssl", "-l", "-L"])).code === 0;
}

async function trustedCertificates(): Promise<string[]> {
  const { code, stdout, stderr } = await runHostProgram(["security", "find-certificate", "-a", "-p"]);
  if (code !== 0)
    throw new OmhError("program_failed", "the Keychain's certificates cannot be read", {
      evidence: stderr,
      remedy: "Export your company's certificate, and name it: omh config set ca_cert <file>",
    });
  const candidates = [...new Set(certificatesIn(stdout))].filter(couldBeRoot);
  const folder = mkdtempSync(join(tmpdir(), "omh-keychain-"));
  try {
    const verdicts = await Promise.all(
      candidates.map((pem, index) => isTrusted(pem, join(folder, `${index}.pem`))),
    );
    return candidates.filter((_, index) => verdicts[index]);
  } finally {
    removeAll(folder);
  }
}

function isStale(triedAt: number): boolean {
  return Math.abs(Date.now() - triedAt) > FRESH_MS || (modifiedAt(SYSTEM_KEYCHAIN) ?? 0) > triedAt;
}

/** Brings the copy up to date on a Mac, and returns whether it changed. After a failure it stays as it was. */
export async function readKeychain(when: "now" | "if-stale" | "if-unread"): Promise<boolean> {
  if (context().platform !== "darwin") return false;
  const triedAt = modifiedAt(inHome.keychainAskedAt());
  const isDue = when === "now" || triedAt === undefined || (when === "if-stale" && isStale(triedAt));
  if (!isDue) return false;
  try {
    const text = (await trustedCertificates()).map((pem) => `${pem}\n`).join("");
    if (text === readText(keychainFile())) return false;
    writeAtomic(keychainFile(), text);
    return true;
  } finally {
    // A failure counts too, or each launch would wait for the next.
    writeAtomic(inHome.keychainAskedAt(), "");
  }
}
