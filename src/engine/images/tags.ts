import { join } from "node:path";
import { digest } from "../../core/digest.ts";
import { listNames, readText } from "../../core/files.ts";
import { shipped } from "../../core/paths.ts";
import type { ImageRoot, Layer } from "../../core/sandbox.ts";

export const DEBIAN = { repository: "omh/debian", release: "trixie" } as const;

export function rootReference(root: ImageRoot): string {
  if (root.kind === "debian") return `${DEBIAN.repository}:${DEBIAN.release}`;
  return root.kind === "image"
    ? root.reference
    : `omh/own:${digest(JSON.stringify([root.digest, root.args]))}`;
}

/** A layer's build context, by file name. */
export function contextFiles(layer: Layer): Record<string, string> & { Dockerfile: string } {
  const folder = shipped("images", layer.context);
  const files = Object.fromEntries(
    listNames(folder).map((name) => [name, readText(join(folder, name)) ?? ""]),
  );
  const Dockerfile = `${readText(shipped("images", "preamble.Dockerfile"))}${files.Dockerfile}`;
  return { ...files, ...layer.files, Dockerfile };
}

/** The parent's id, not its name: a name can come to mean another image. */
export function layerTag(layer: Layer, parentId: string): string {
  return `omh/${layer.name}:${digest(JSON.stringify([parentId, layer.args, layer.labels, contextFiles(layer)]))}`;
}

/** Images that play the same part in the same chain, so that the newest supersedes the others. */
export function layerClass(layer: Layer, parentClass: string): string {
  return digest(JSON.stringify([parentClass, layer.kind, layer.name, layer.labels]));
}

export function rootClass(root: ImageRoot): string {
  return root.kind === "dockerfile" ? digest(`${root.context}\0${root.dockerfile}`) : rootReference(root);
}
