import { type Container, listContainers, removeContainer } from "./containers.ts";
import type { Engine } from "./engine.ts";
import type { Labels } from "./labels.ts";
import { type Labelled, listNetworks, removeNetwork } from "./networks.ts";
import { listVolumes, removeVolume } from "./volumes.ts";

/** All that the engine holds under some labels, images apart. */
export interface EngineResources {
  containers: Container[];
  volumes: Labelled[];
  networks: Labelled[];
}

export async function listResources(engine: Engine, labels: Labels): Promise<EngineResources> {
  const [containers, volumes, networks] = await Promise.all([
    listContainers(engine, labels),
    listVolumes(engine, labels),
    listNetworks(engine, labels),
  ]);
  return { containers, volumes, networks };
}

export async function removeResources(engine: Engine, labels: Labels): Promise<void> {
  const { containers, volumes, networks } = await listResources(engine, labels);
  // In turn: Docker 20.10 can deadlock in its network code when several running containers go at once.
  for (const { id } of containers) await removeContainer(engine, id);
  await Promise.all([
    ...volumes.map(({ name }) => removeVolume(engine, name)),
    ...networks.map(({ name }) => removeNetwork(engine, name)),
  ]);
}
