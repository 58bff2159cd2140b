import type { Session } from "../core/session.ts";
import { inspectContainer } from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { tolerate } from "../engine/errors.ts";
import { removeVolume } from "../engine/volumes.ts";
import type { PlanInput } from "../sandbox/plan/input.ts";
import { gatewayName } from "../sandbox/plan/network.ts";
import { ensureTrust, refreshTrust } from "./authority.ts";
import { isCurrent, removeGateways, runGateway } from "./container.ts";
import { grantedSessions, readGrant, revokeGrant, withGatewayLock, writeGrant } from "./grants.ts";
import { rememberNpmDefaults } from "./registries/npm-default.ts";
import { ensureKeeper } from "./supervisor.ts";

/**
 * Called on every launch, and asks the engine nothing. What it returns gets the gateway running, and is called
 * once the agent has started: the sandbox's relay holds connections until then.
 */
export async function openGateway(engine: Engine, input: PlanInput): Promise<() => Promise<void>> {
  const { session, network, profile } = input;
  const { repo } = session;
  const wasServed = readGrant(session) !== undefined;
  if (profile.settings.network === "none")
    return async () => (wasServed ? closeGateway(engine, session, "stopped") : undefined);
  await ensureTrust(repo, network.caFiles);
  writeGrant(session, network);
  rememberNpmDefaults();

  const start = async () => {
    // A grant that is new may have come too late for an omh that is removing the gateway, hence the lock.
    const found = wasServed ? await inspectContainer(engine, gatewayName(repo)) : undefined;
    if (isCurrent(found, input)) return ensureKeeper(engine, repo, found.id);
    await withGatewayLock(repo, async () => {
      if (readGrant(session)) ensureKeeper(engine, repo, await runGateway(engine, input));
    });
  };
  return () => start().then(() => refreshTrust(repo, network.caFiles));
}

/** Called when a session's sandbox has been stopped or removed. The gateway goes with the last that runs. */
export async function closeGateway(
  engine: Engine,
  session: Session,
  how: "stopped" | "removed",
): Promise<void> {
  const { repo } = session;
  revokeGrant(session);
  await withGatewayLock(repo, async () => {
    if (grantedSessions(repo).length > 0) return;
    await removeGateways(engine, repo);
    // The engine keeps a volume that a stopped sandbox still mounts.
    if (how === "removed") await removeVolume(engine, gatewayName(repo)).catch(tolerate(409));
  });
}
