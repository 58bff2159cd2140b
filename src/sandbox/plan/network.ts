import { join } from "node:path";
import { GUEST } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox.ts";
import type { Repo, Session } from "../../core/session.ts";
import { GATEWAY } from "../../gateway/guest/grant.ts";
import { inHome } from "../../home/layout.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";

export const GUEST_NET = GUEST.net;
const GUEST_TRUST = "/omh/trust";
const RELAY = `${GUEST.bin}/relay`;
const PROXY = "http://127.0.0.1:38128";
const OWN_HOSTS = ["localhost", "127.0.0.1", "::1", "0.0.0.0"];

/** All that the host trusts with the gateway's authority, and only what Node does not trust already. */
export const TRUST_FILES = { all: "all.pem", extra: "extra.pem" } as const;
const BUNDLE_VARIABLES = [
  ...["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "PIP_CERT"],
  ...["CARGO_HTTP_CAINFO"],
];

export function networkName(repo: Repo): string {
  return `omh-${repo.key}`;
}

export function gatewayName(repo: Repo): string {
  return `omh-${repo.key}-gateway`;
}

/** Of its folders, sandboxes mount `trust` alone. */
export function inGatewayHome(repo: Repo, ...parts: string[]): string {
  return inHome.gateways(repo.key, ...parts);
}

/** Mounted read-only in one sandbox: the link to its socket, and the ports that lead to the host. */
export function inNetFolder(session: Session, ...parts: string[]): string {
  return join(session.run, "net", ...parts);
}

/** The same, for the session's login keeper. */
export const keeperNetFolder = (session: Session): string => join(session.run, "keeper-net");

export function socketVolume(repo: Repo, readOnly: boolean): Mount {
  return { kind: "volume", source: gatewayName(repo), target: GATEWAY.volume, readOnly, owner: "repo" };
}

function proxyEnv(direct: string[]): Record<string, string> {
  const lower = { http_proxy: PROXY, https_proxy: PROXY, no_proxy: direct.join(",") };
  return {
    ...lower,
    ...Object.fromEntries(Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value])),
    ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, `${GUEST_TRUST}/${TRUST_FILES.all}`])),
    NODE_EXTRA_CA_CERTS: `${GUEST_TRUST}/${TRUST_FILES.extra}`,
    NODE_USE_ENV_PROXY: "1",
    YARN_HTTP_PROXY: PROXY,
    YARN_HTTPS_PROXY: PROXY,
  };
}

function gatewayMounts({ repo }: Session, netFolder: string): Mount[] {
  return [
    socketVolume(repo, true),
    { kind: "bind", source: netFolder, target: GUEST_NET, readOnly: true },
    { kind: "bind", source: inGatewayHome(repo, "trust"), target: GUEST_TRUST, readOnly: true },
  ];
}

export function keeperNetwork(session: Session): PlanPart {
  return { mounts: gatewayMounts(session, keeperNetFolder(session)), env: proxyEnv(OWN_HOSTS) };
}

export function networkPart({ session, profile, network }: PlanInput): PlanPart {
  const { network: mode, services } = profile.settings;
  if (mode === "none") return { stamp: { "network setting": mode } };
  const files = Object.entries(network.files).map(([target, content]) => ({
    target,
    path: inNetFolder(session, target.slice(target.lastIndexOf("/") + 1)),
    content,
    mode: 0o644,
  }));
  const elsewhere = files.filter(({ target }) => !target.startsWith(GUEST_NET));
  return {
    mounts: [
      ...gatewayMounts(session, inNetFolder(session)),
      ...elsewhere.map(({ path, target }): Mount => ({ kind: "bind", source: path, target, readOnly: true })),
    ],
    files: files.map(({ target: _target, ...file }) => file),
    env: { ...proxyEnv([...OWN_HOSTS, ...services]), ...network.env },
    daemons: [[RELAY]],
    preparations: [[RELAY, "ready"]],
    joinsNetwork: mode === "open",
    stamp: { "network setting": mode },
    grants: mode === "open" ? ["the whole network"] : [],
  };
}
