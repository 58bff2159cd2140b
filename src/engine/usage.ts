import { ignoredAs } from "../core/debug.ts";
import type { Engine } from "./engine.ts";
import { tolerate } from "./errors.ts";
import { listImages } from "./images/store.ts";

interface DiskUsage {
  Containers?: { Id: string; SizeRw?: number }[] | null;
  Volumes?: { Name: string; UsageData?: { Size: number } | null }[] | null;
}

/**
 * The bytes that each container (by id) and each volume (by name) holds.
 * An engine measures for one client at a time, so a refusal only leaves the sizes unknown.
 */
export async function engineSizes(engine: Engine): Promise<Map<string, number>> {
  const usage: DiskUsage = await engine.ask("measure its disk", (client) => client.df()).catch(ignoredAs({}));
  const sizes: [string, number][] = [
    ...(usage.Containers ?? []).map(({ Id, SizeRw }): [string, number] => [Id, SizeRw ?? 0]),
    ...(usage.Volumes ?? []).map(({ Name, UsageData }): [string, number] => [Name, UsageData?.Size ?? -1]),
  ];
  return new Map(sizes.filter(([, bytes]) => bytes >= 0));
}

/** The host paths that omh's containers mount, as the engine spells them. Podman's list leaves them out. */
export async function mountedSources(engine: Engine, containerIds: string[]): Promise<string[]> {
  const inspect = (id: string) => engine.ask(`describe ${id}`, (client) => client.getContainer(id).inspect());
  const found = await Promise.all(containerIds.map((id) => inspect(id).catch(tolerate(404))));
  return found.flatMap((container) => container?.Mounts.map(({ Source }) => Source) ?? []);
}

export interface Lineage {
  /** What the image adds to the nearest of its ancestors. */
  bytes: number;
  /** The ids of the given images that it is built on. */
  ancestors: string[];
}

/** By id. Layers tell descent on every engine, while `Parent` is set only by Docker's classic builder. */
export async function lineageOf(engine: Engine, references: string[]): Promise<Map<string, Lineage>> {
  const inspect = (name: string) =>
    engine.ask(`describe ${name}`, (client) => client.getImage(name).inspect());
  const found = await Promise.all(references.map((name) => inspect(name).catch(tolerate(404))));
  // On the containerd store only the list counts the unpacked files. A description has the compressed size.
  const sizes = new Map((await listImages(engine, {})).map(({ id, bytes }) => [id, bytes]));
  const images = found.flatMap((image) =>
    image ? { Id: image.Id, Size: sizes.get(image.Id) ?? image.Size, stack: `${image.RootFS.Layers}` } : [],
  );
  return new Map(
    images.map(({ Id, Size, stack }) => {
      const below = images.filter((other) => stack.startsWith(`${other.stack},`));
      const bytes = Math.max(0, Size - Math.max(0, ...below.map((other) => other.Size)));
      return [Id, { bytes, ancestors: below.map((other) => other.Id) }];
    }),
  );
}
