import type { Session } from "../core/session.ts";
import { inGatewayHome } from "../sandbox/plan/network.ts";
import { readGrant } from "./grants.ts";
import type { TrafficRow } from "./guest/grant.ts";
import { entryFor, isListed, sameEndpoint } from "./guest/hosts.ts";
import { UNNEEDED } from "./guest/refusal.ts";
import { trafficStore } from "./guest/traffic.ts";

export const trafficFile = ({ repo, folderName }: Session): string =>
  inGatewayHome(repo, "traffic", `${folderName}.json`);

/** The most recent first. */
export function readTraffic(session: Session): TrafficRow[] {
  return (trafficStore.read(trafficFile(session))?.rows ?? []).toReversed();
}

/** What a session was refused and has not been allowed since, as entries for `omh allow`. */
export function blockedHosts(session: Session, rows = readTraffic(session)): string[] {
  const blocked = rows.filter(({ verdict, why }) => verdict === "blocked" && why !== UNNEEDED);
  if (blocked.length === 0) return [];
  const listed = readGrant(session)?.listed ?? [];
  const passedSince = (row: TrafficRow) =>
    rows.some((later) => later.why === "listed" && later.last > row.last && sameEndpoint(later, row));
  return [...new Set(blocked.filter((row) => !isListed(listed, row) && !passedSince(row)).map(entryFor))];
}

/** The names of the carried credentials that the gateway has kept from a session's model. */
export function maskedNames(rows: TrafficRow[]): string[] {
  return [...new Set(rows.filter(({ verdict }) => verdict === "masked").map(({ why }) => why))].sort();
}
