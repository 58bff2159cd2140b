import type Docker from "dockerode";
import { type EngineFacts, minorOf } from "../engine.ts";
import type { Labels } from "../labels.ts";

/** Docker 23, the first to build with BuildKit by default. An older one never clears BuildKit's cache. */
const BUILDKIT_API = 42;

type Facts = Pick<EngineFacts, "isPodman" | "apiVersion">;

export const defaultsToBuildKit = ({ isPodman, apiVersion }: Facts): boolean =>
  !isPodman && minorOf(apiVersion) >= BUILDKIT_API;

export interface Parent {
  id: string;
  tag: string;
}

interface LayerBuild {
  withBuildKit: boolean;
  Dockerfile: string;
  options: Docker.ImageBuildOptions & { layers?: boolean };
}

/** The classic builder commits an image for each argument and each label, unless they share a line. */
function inFewSteps(dockerfile: string, labels: Labels): string {
  const pairs = Object.entries(labels).map(([key, value]) => `${key}="${value.replace(/["\\$]/g, "\\$&")}"`);
  const joined = dockerfile.replace(/^#.*\n/gm, "").replace(/(?<=^ARG .*)\nARG /gm, " ");
  return `${joined}LABEL ${pairs.join(" ")}\n`;
}

/** How this engine makes one of omh's layers fastest. Each way gives the same image. */
export function layerBuild(
  facts: Facts,
  { id, tag }: Parent,
  Dockerfile: string,
  labels: Labels,
): LayerBuild {
  // With `layers` off, Podman commits once.
  if (facts.isPodman)
    return { withBuildKit: false, Dockerfile, options: { buildargs: { PARENT: id }, labels, layers: false } };
  // BuildKit takes an id for a name in a registry, and `base_image` may be an id.
  if (defaultsToBuildKit(facts) && !id.includes(tag))
    return { withBuildKit: true, Dockerfile, options: { buildargs: { PARENT: tag }, labels } };
  return {
    withBuildKit: false,
    Dockerfile: inFewSteps(Dockerfile, labels),
    options: { buildargs: { PARENT: id } },
  };
}
