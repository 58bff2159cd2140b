import { createHash, createPublicKey, X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { authorityCertificate, newKey, serverIdentity } from "../../../src/gateway/guest/certificates.ts";

test("a server's certificate is signed by the authority, for its names and addresses alone", async () => {
  const key = newKey();
  const authority = new X509Certificate(await authorityCertificate(key));
  const { cert } = await serverIdentity(key, ["a.test", "10.0.0.1", "[fd00::1:2]", "[::1]"]);
  const server = new X509Certificate(cert);
  expect([authority.ca, server.ca]).toEqual([true, false]);
  expect(server.checkIssued(authority) && server.verify(authority.publicKey)).toBe(true);
  expect(server.subjectAltName).toBe(
    "DNS:a.test, IP Address:10.0.0.1, IP Address:FD00:0:0:0:0:0:1:2, IP Address:0:0:0:0:0:0:0:1",
  );
});

test("an authority's name and key id follow from its key, so a stored certificate stays valid", async () => {
  const key = newKey();
  const spki = createPublicKey(key).export({ type: "spki", format: "der" });
  const id = createHash("sha256").update(spki).digest("hex").slice(0, 40);
  const { raw } = new X509Certificate((await serverIdentity(key, ["a.test"])).cert);
  // The tags say that the name is a UTF8String, and that the id is the issuer's.
  expect(raw.includes(`\x0c\x18omh gateway ${id.slice(0, 12)}`)).toBe(true);
  expect(raw.includes(`8014${id}`, 0, "hex")).toBe(true);
});
