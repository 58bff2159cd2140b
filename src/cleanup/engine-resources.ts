import { type Container, removeContainer } from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { LABEL, type Labels } from "../engine/labels.ts";
import { removeNetwork } from "../engine/networks.ts";
import { listResources } from "../engine/resources.ts";
import { engineSizes } from "../engine/usage.ts";
import { removeVolume } from "../engine/volumes.ts";
import { omhHome } from "../home/layout.ts";

/** A container, volume or network that carries this home's label. */
export interface EngineResource {
  kind: "container" | "volume" | "network";
  name: string;
  labels: Labels;
  running: boolean;
  /** The engine is slow to measure, so other work goes on meanwhile. */
  bytes(): Promise<number | undefined>;
  remove(): Promise<void>;
}

export interface EngineResources {
  engine: Engine;
  /** In an order in which they can be removed. */
  own: EngineResource[];
  /** Everybody's. */
  containers: Container[];
  /** Whether another omh home uses this engine too. */
  isShared: boolean;
}

export async function readResources(engine: Engine): Promise<EngineResources> {
  const { containers, volumes, networks } = await listResources(engine, {});
  let sizes: Promise<Map<string, number>> | undefined;
  const sizeOf = (key: string) => async () => {
    sizes ??= engineSizes(engine);
    return (await sizes).get(key);
  };
  const all: EngineResource[] = [
    ...containers.map(({ id, name, labels, running }) => ({
      ...{ kind: "container" as const, name, labels, running, bytes: sizeOf(id) },
      remove: () => removeContainer(engine, id),
    })),
    ...volumes.map(({ name, labels }) => ({
      ...{ kind: "volume" as const, name, labels, running: false, bytes: sizeOf(name) },
      remove: () => removeVolume(engine, name),
    })),
    ...networks.map(({ name, labels }) => ({
      ...{ kind: "network" as const, name, labels, running: false, bytes: async () => 0 },
      remove: () => removeNetwork(engine, name),
    })),
  ].filter(({ labels }) => labels[LABEL.home] !== undefined);
  const own = all.filter(({ labels }) => labels[LABEL.home] === omhHome());
  return { engine, own, containers, isShared: own.length < all.length };
}
