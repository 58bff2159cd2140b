import { OmhError } from "../core/errors.ts";
import { GUEST } from "../core/paths.ts";
import {
  type ContainerSpec,
  createContainer,
  inspectContainer,
  startContainer,
} from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { LABEL } from "../engine/labels.ts";
import type { PlanInput } from "../sandbox/plan/input.ts";
import { chosenRuntime } from "../sandbox/plan/runtime.ts";

export const GRAPH_PROGRAM = `${GUEST.bin}/graph`;

/** A container on the session's image, with no network, no worktree and no credential. */
export async function startGraphContainer(
  engine: Engine,
  { session, user, guestDirectory, profile }: PlanInput,
  { name, labels, command, mounts }: Pick<ContainerSpec, "name" | "labels" | "command" | "mounts">,
): Promise<void> {
  const sandbox = await inspectContainer(engine, session.container);
  if (!sandbox)
    throw new OmhError("sandbox_stopped", `${session.id} has no sandbox`, {
      remedy: `Start it: omh ${session.id} shell`,
    });
  await createContainer(engine, {
    ...{ name, command, user, image: sandbox.imageId, env: { HOME: GUEST.home }, network: "none" },
    labels: { ...labels, [LABEL.kind]: "graph" },
    mounts: [...mounts, { kind: "bind", source: guestDirectory, target: GUEST.bin, readOnly: true }],
    removesItself: true,
    runtime: chosenRuntime(profile.settings),
  });
  await startContainer(engine, name);
}
