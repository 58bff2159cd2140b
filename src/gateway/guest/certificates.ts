// The certificate library needs this polyfill to be loaded before it.
import "reflect-metadata";
import { createHash, createPrivateKey, createPublicKey, generateKeyPairSync } from "node:crypto";
import {
  AuthorityKeyIdentifierExtension,
  BasicConstraintsExtension,
  ExtendedKeyUsage,
  ExtendedKeyUsageExtension,
  type Extension,
  KeyUsageFlags,
  KeyUsagesExtension,
  Name,
  SubjectAlternativeNameExtension,
  SubjectKeyIdentifierExtension,
  X509CertificateGenerator,
} from "@peculiar/x509";
import { bare, isAddress } from "./hosts.ts";

const DAY_MS = 86_400_000;
const AUTHORITY_DAYS = 7300;
const SERVER_DAYS = 365;
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

const publicPart = (key: string) => createPublicKey(key).export({ type: "spki", format: "der" });

// Sandboxes trust an authority by its name and key id, so the way that both follow from its key must not change.
const idOf = (key: string) => createHash("sha256").update(publicPart(key)).digest().toString("hex", 0, 20);
const named = (name: string) => new Name([{ CN: [{ utf8String: name }] }]);
const nameOf = (authorityKey: string) => named(`omh gateway ${idOf(authorityKey).slice(0, 12)}`);

async function issue(
  authorityKey: string,
  key: string,
  subject: Name,
  days: number,
  extensions: Extension[],
) {
  const secret = createPrivateKey(authorityKey).export({ type: "pkcs8", format: "der" });
  const certificate = await X509CertificateGenerator.create({
    subject,
    issuer: nameOf(authorityKey),
    notBefore: new Date(Date.now() - 2 * DAY_MS),
    notAfter: new Date(Date.now() + days * DAY_MS),
    publicKey: publicPart(key),
    signingKey: await crypto.subtle.importKey("pkcs8", secret, ALGORITHM, false, ["sign"]),
    signingAlgorithm: ALGORITHM,
    extensions: [new SubjectKeyIdentifierExtension(idOf(key)), ...extensions],
  });
  return `${certificate.toString("pem")}\n`;
}

export function newKey(): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: ALGORITHM.namedCurve });
  return privateKey.export({ type: "pkcs8", format: "pem" }).toString();
}

export function authorityCertificate(key: string): Promise<string> {
  return issue(key, key, nameOf(key), AUTHORITY_DAYS, [
    new BasicConstraintsExtension(true, 0, true),
    new KeyUsagesExtension(KeyUsageFlags.keyCertSign | KeyUsageFlags.cRLSign, true),
  ]);
}

export async function serverIdentity(
  authorityKey: string,
  hosts: string[],
): Promise<{ key: string; cert: string; ca: string[] }> {
  const key = newKey();
  const cert = await issue(authorityKey, key, named("omh gateway"), SERVER_DAYS, [
    new AuthorityKeyIdentifierExtension(idOf(authorityKey)),
    new KeyUsagesExtension(KeyUsageFlags.digitalSignature, true),
    new ExtendedKeyUsageExtension([ExtendedKeyUsage.serverAuth]),
    new SubjectAlternativeNameExtension(
      hosts.map((host) =>
        isAddress(host) ? { type: "ip", value: bare(host) } : { type: "dns", value: host },
      ),
    ),
  ]);
  // With no `ca`, Node would load all of its own authorities, which a server never consults.
  return { key, cert, ca: [] };
}
