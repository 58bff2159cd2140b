const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The same for one certificate however its lines are wrapped. */
export const unwrapped = (certificate: string): string => certificate.replace(/\s/g, "");

/** Only the certificates, since a PEM file may hold a key too. */
export function certificatesIn(pem: string): string[] {
  return pem.replaceAll("\r", "").match(CERTIFICATE) ?? [];
}
