import type { Engine } from "../engine.ts";
import { tolerate } from "../errors.ts";
import { type Labels, labelFilter } from "../labels.ts";

export interface Image {
  id: string;
  tags: string[];
  labels: Labels;
  bytes: number;
}

export interface ImageDetails {
  id: string;
  labels: Labels;
  env: Record<string, string>;
  /** As Go and Kubernetes name it, such as `arm64`. */
  architecture: string;
}

export async function inspectImage(engine: Engine, reference: string): Promise<ImageDetails | undefined> {
  const found = await engine
    .ask(`describe ${reference}`, (client) => client.getImage(reference).inspect())
    .catch(tolerate(404));
  const env = Object.fromEntries((found?.Config?.Env ?? []).map((entry) => entry.split(/=(.*)/s)));
  return found && { id: found.Id, labels: found.Config?.Labels ?? {}, env, architecture: found.Architecture };
}

export async function listImages(engine: Engine, labels: Labels): Promise<Image[]> {
  const found = await engine.ask("list images", (client) =>
    client.listImages({ filters: labelFilter(labels) }),
  );
  return found.map(({ Id, RepoTags, Labels, Size }) => ({
    id: Id,
    // Podman puts `docker.io/` in front of a name that was built through this API, and `localhost/` before others.
    tags: (RepoTags ?? [])
      .filter((tag) => tag !== "<none>:<none>")
      .map((tag) => tag.replace(/^(localhost|docker\.io)\//, "")),
    labels: Labels ?? {},
    bytes: Size,
  }));
}

/** Whether it went. The engine keeps an image that a container uses. */
export async function removeImage(engine: Engine, reference: string): Promise<boolean> {
  const removal = engine.ask(`remove ${reference}`, (client) => client.getImage(reference).remove());
  return (await removal.then(() => true, tolerate(404, 409))) ?? false;
}
