import { existsSync, statSync } from "node:fs";
import { context } from "../core/context.ts";
import { readText } from "../core/files.ts";
import { certificatesIn, unwrapped } from "../core/pem.ts";
import { keychainFile } from "./keychain.ts";

const CA_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/cert.pem",
];

function sources(extraFiles: string[]): string[] {
  const named = CA_VARIABLES.flatMap((name) => context().env[name] || []);
  return [...named, ...SYSTEM_BUNDLES, keychainFile(), ...extraFiles].filter(existsSync);
}

/** Every certificate that the host trusts. On a Mac, call `readKeychain` first. */
export function hostCertificates(extraFiles: string[] = []): string {
  const { rootCertificates } = process.getBuiltinModule("node:tls");
  const texts = [...rootCertificates, ...sources(extraFiles).map(readText)];
  const certificates = new Map(certificatesIn(texts.join("\n")).map((each) => [unwrapped(each), each]));
  return `${[...certificates.values()].join("\n")}\n`;
}

/** Changes when `hostCertificates` may have, and reads no file. */
export function certificatesStamp(extraFiles: string[] = []): string {
  return sources(extraFiles)
    .map((path) => `${statSync(path, { throwIfNoEntry: false })?.mtimeMs} ${path}\n`)
    .join("");
}
