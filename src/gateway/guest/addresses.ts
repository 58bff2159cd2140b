import { BlockList, isIPv6 } from "node:net";

const familyOf = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");

/** Loopback, unspecified, link-local and multicast ranges, and the metadata services that lie outside them. */
const NEAR = [
  ...["0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "100.100.100.200/32", "168.63.129.16/32"],
  ...["::/96", "fe80::/10", "ff00::/8", "fd00:ec2::/32", "64:ff9b::7f00:0/104", "64:ff9b::a9fe:0/112"],
];

/**
 * Whether an address is the user's machine or its cloud's metadata service. Whoever runs a listed name's
 * DNS can point it at one. Private ranges are not among them: a company's hosts live there.
 */
export function isNear(address: string, ownAddresses: string[]): boolean {
  const near = new BlockList();
  for (const range of NEAR) {
    const [start = "", bits] = range.split("/");
    near.addSubnet(start, Number(bits), familyOf(start));
  }
  for (const own of ownAddresses) near.addAddress(own, familyOf(own));
  return near.check(address, familyOf(address));
}
