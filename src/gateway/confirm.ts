import { setTimeout as sleep } from "node:timers/promises";
import { ignored } from "../core/debug.ts";
import type { Repo, Session } from "../core/session.ts";
import { listContainers } from "../engine/containers.ts";
import { connectEngine } from "../engine/discovery.ts";
import { LABEL, repoLabels, SANDBOX_KIND } from "../engine/labels.ts";
import { loadSettings } from "../profile/profile.ts";
import { inGatewayHome } from "../sandbox/plan/network.ts";
import { readGrant } from "./grants.ts";
import { IN_FORCE_FILE, inForceStore } from "./guest/in-force.ts";

/** A virtual machine's file sharing takes seconds to show the gateway a new grant. */
const PATIENCE_MS = 10_000;
const POLL_MS = 20;

/** The grant is read again each time, since a later `omh allow` may have changed it. */
function isInForce(session: Session): boolean {
  const { lists = {} } = inForceStore.read(inGatewayHome(session.repo, "traffic", IN_FORCE_FILE)) ?? {};
  return JSON.stringify(lists[`${session.folderName}.json`]) === JSON.stringify(readGrant(session)?.listed);
}

/** A session also has a grant while it is in a pod, or after its engine has restarted. */
async function runningHere(repo: Repo, sessions: Session[]): Promise<Session[]> {
  const engine = await connectEngine(loadSettings(repo).runtime);
  const sandboxes = await listContainers(engine, { ...repoLabels(repo), [LABEL.kind]: SANDBOX_KIND });
  return sessions.filter(({ container }) =>
    sandboxes.some(({ name, running }) => running && name === container),
  );
}

/** Waits for the gateway to say that it applies the list of each of these sessions that runs on this machine. */
export async function confirmLists(
  repo: Repo,
  sessions: Session[],
): Promise<{ inForce: Session[]; unconfirmed: Session[] }> {
  if (sessions.length === 0) return { inForce: [], unconfirmed: [] };
  const running = await runningHere(repo, sessions).catch(ignored);
  if (!running) return { inForce: [], unconfirmed: sessions };
  const deadline = performance.now() + PATIENCE_MS;
  while (!running.every(isInForce) && performance.now() < deadline) await sleep(POLL_MS);
  const inForce = running.filter(isInForce);
  return { inForce, unconfirmed: running.filter((session) => !inForce.includes(session)) };
}
