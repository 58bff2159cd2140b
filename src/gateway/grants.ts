import { randomBytes } from "node:crypto";
import { readlinkSync, symlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Secret } from "../accounts/capture.ts";
import { readAccount } from "../accounts/store.ts";
import { codeOf } from "../core/errors.ts";
import { listNames, makeDirectory, readText, removeAll, removeFile, writeAtomic } from "../core/files.ts";
import type { Repo, Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { inHome } from "../home/layout.ts";
import { withLock } from "../home/lock.ts";
import { sessionsListedIn } from "../home/sessions.ts";
import type { NetworkInput } from "../sandbox/plan/input.ts";
import { inGatewayHome, inNetFolder, keeperNetFolder } from "../sandbox/plan/network.ts";
import { readMasks } from "../secrets/masks.ts";
import { GATEWAY, GRANT_FORMAT, type Grant, type Route } from "./guest/grant.ts";
import { endpointOf, isLoopback, parsePattern } from "./guest/hosts.ts";
import { keeperGrant, servedGrant } from "./guest/served.ts";
import { type Tokens, tokensFileOf, withTokens } from "./guest/tokens.ts";

const store = jsonStore<Grant>(GRANT_FORMAT);
const relistings = jsonStore<{ listed: string[]; at: number }>(1);

export const withGatewayLock = <T>(repo: Repo, work: () => Promise<T>): Promise<T> =>
  withLock(`gateway-${repo.key}`, work);

const relistingOf = (repo: Repo) => inGatewayHome(repo, "relisted.json");
const pathOf = ({ repo, folderName }: Session) => inGatewayHome(repo, "grants", `${folderName}.json`);
const grantFiles = (key: string) =>
  listNames(inHome.gateways(key, "grants"))
    .filter((name) => name.endsWith(".json"))
    .map((name) => inHome.gateways(key, "grants", name));

export const readGrant = (session: Session): Grant | undefined => store.read(pathOf(session));

/** With its login's latest tokens, as the gateway reads it. */
export const readServedGrant = (session: Session): Grant | undefined => servedGrant(pathOf(session));
export const tokensFile = (session: Session): string => tokensFileOf(pathOf(session));

/** The sessions that the gateway is serving. */
export function grantedSessions(repo: Repo): Session[] {
  return sessionsListedIn(repo, inGatewayHome(repo, "grants"));
}

/** The name is made once, and the sandbox finds it by following a link that it alone can see. */
function socketIn(folder: string): string {
  const link = join(folder, "socket");
  makeDirectory(folder);
  try {
    symlinkSync(`${GATEWAY.sockets}/${randomBytes(16).toString("hex")}`, link);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return basename(readlinkSync(link));
}

/** The ports on the sandbox's loopback that lead to the same ports on the host's. */
function hostPorts({ listed, implied, login, routes }: Grant): number[] {
  const targets = [
    ...[...listed, ...implied, ...login].map(parsePattern),
    ...routes.map(({ url }) => endpointOf(url)),
  ];
  const ports = targets.flatMap((target) => (target?.port && isLoopback(target.host) ? target.port : []));
  return [...new Set(ports)].sort((a, b) => a - b);
}

/**
 * A second terminal may lack the variables that the first had, and opening a shell from it must not take a
 * key or a login from the agent that is at work.
 */
export function keepingKeys(wanted: Grant, earlier: Grant | undefined): Grant {
  if (!earlier) return wanted;
  const isSame = (one: Route, other: Route) =>
    one.url === other.url &&
    (one.kind === "provider" && other.kind === "provider"
      ? one.variable === other.variable
      : one.kind === other.kind);
  const samePayer = earlier.harness === wanted.harness && earlier.account === wanted.account;
  // An account is the same from every terminal, so its earlier routes are kept only for want of new ones.
  const isKeeping =
    samePayer &&
    !earlier.hasLogin &&
    !(wanted.account && wanted.routes.some(({ kind }) => kind === "provider"));
  const kept = earlier.routes.filter(
    (old) =>
      isKeeping &&
      old.kind === "provider" &&
      !old.isInside &&
      !wanted.routes.some((route) => isSame(route, old)),
  );
  const routes = wanted.routes.map((route) =>
    route.kind === "provider" ? route : { ...earlier.routes.find((old) => isSame(route, old)), ...route },
  );
  const login = samePayer && !wanted.account && wanted.login.length === 0 ? earlier.login : wanted.login;
  const isTaken = ({ kind, url }: Route) => kind === "site" && kept.some((old) => old.url.startsWith(url));
  return {
    ...wanted,
    routes: [...routes.filter((route) => !isTaken(route)), ...kept],
    login: [...routes, ...kept].some(({ kind }) => kind === "provider") ? [] : login,
    models: samePayer ? [...new Set([...(wanted.models ?? []), ...(earlier.models ?? [])])] : wanted.models,
  };
}

function writePorts(folder: string, grant: Grant): void {
  const [path, ports] = [join(folder, "ports"), hostPorts(grant).join(" ")];
  if (readText(path) !== ports) writeAtomic(path, ports, 0o644);
}

function save(session: Session, grant: Grant, earlier: Grant | undefined): void {
  if (JSON.stringify(grant) !== JSON.stringify(earlier)) store.write(pathOf(session), grant);
  writePorts(inNetFolder(session), grant);
  const ofKeeper = keeperGrant(grant);
  if (ofKeeper) writePorts(keeperNetFolder(session), ofKeeper);
}

/** An account's key, as the gateway takes it. */
function keyTokens({ key, baseUrl }: Secret = {}): Tokens {
  return key ? { [key.variable]: { key: key.value, ...(baseUrl && { urls: [baseUrl] }) } } : {};
}

/** Its routes with the account's key as it is now. A login's tokens come from its keeper. */
function currentRoutes({ harness, account, routes, hasLogin }: NetworkInput["grant"]): Route[] {
  if (!harness || !account || !routes.some(({ kind }) => kind === "provider")) return routes;
  const stored = readAccount(harness, account);
  return hasLogin && stored?.files ? routes : withTokens(routes, keyTokens(stored));
}

export function writeGrant(session: Session, { grant, readAt }: NetworkInput): void {
  const [earlier, socket] = [readGrant(session), socketIn(inNetFolder(session))];
  // Minutes may have gone on building an image since the launch read its settings and its key.
  const relisting = relistings.read(relistingOf(session.repo));
  const { listed } = relisting && relisting.at >= readAt && !grant.isSeat ? relisting : grant;
  const wanted = {
    ...grant,
    listed,
    routes: currentRoutes(grant),
    socket,
    keeper: grant.keeper && { ...grant.keeper, socket: socketIn(keeperNetFolder(session)) },
    masks: readMasks(session)?.hidden,
  };
  save(session, keepingKeys(wanted, earlier?.socket === socket ? earlier : undefined), earlier);
}

/** A launch works out its masks while it writes its grant, so either may come first. */
export function giveMasks(session: Session, masks: Grant["masks"]): void {
  const grant = readGrant(session);
  if (grant) save(session, { ...grant, masks }, grant);
}

/** The tokens' folder stays, because the login keeper mounts it again when the sandbox next starts. */
export function revokeGrant(session: Session): void {
  removeFile(pathOf(session));
  const folder = dirname(tokensFile(session));
  for (const name of listNames(folder)) removeAll(join(folder, name));
}

/** Gives running sessions a new `allow_hosts`, and returns them. It is read under the lock, so the last change wins. */
export function relist(repo: Repo, read: () => string[]): Promise<Session[]> {
  return withGatewayLock(repo, async () => {
    const listed = read();
    relistings.write(relistingOf(repo), { listed, at: Date.now() });
    return grantedSessions(repo).filter((session) => {
      const grant = readGrant(session);
      if (!grant || grant.isSeat) return false;
      save(session, { ...grant, listed }, grant);
      return true;
    });
  });
}

/** Gives an account's key as it is now to every running session that it pays for, in any repository. */
export function rotateKeys(harness: string, account: string): void {
  const repos = listNames(inHome.gateways()).filter((name) => name !== ".DS_Store");
  for (const path of repos.flatMap(grantFiles)) {
    const grant = store.read(path);
    if (grant?.harness === harness && grant.account === account)
      store.write(path, { ...grant, routes: currentRoutes(grant) });
  }
}
