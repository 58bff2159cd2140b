import type { Session } from "../../core/session.ts";
import { listContainers, removeContainer, stopContainer } from "../../engine/containers.ts";
import type { Engine } from "../../engine/engine.ts";
import { LABEL, LOGIN_KIND, SANDBOX_KIND, sessionLabels } from "../../engine/labels.ts";
import { listVolumes, removeVolume } from "../../engine/volumes.ts";
import { closeGateway } from "../../gateway/gateway.ts";
import { requireNotReplaced } from "../../home/sessions.ts";

/** Removes all that the engine holds for a session. */
export async function removeFromEngine(engine: Engine, session: Session): Promise<void> {
  requireNotReplaced(session);
  const others = (await listContainers(engine, sessionLabels(session))).filter(
    ({ labels }) => labels[LABEL.kind] !== SANDBOX_KIND,
  );
  // A login keeper that is killed in the middle of a renewal would lose the new tokens.
  const keeper = others.find(({ labels }) => labels[LABEL.kind] === LOGIN_KIND);
  if (keeper) await stopContainer(engine, keeper.id);
  await Promise.all(others.map(({ id }) => removeContainer(engine, id)));
  await removeContainer(engine, session.container);
  const volumes = await listVolumes(engine, sessionLabels(session));
  await Promise.all([
    ...volumes.map(({ name }) => removeVolume(engine, name)),
    closeGateway(engine, session, "removed"),
  ]);
}
