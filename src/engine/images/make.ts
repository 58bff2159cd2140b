import { copyFileSync, existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, isAbsolute, join } from "node:path";
import dockerignore from "@balena/dockerignore";
import type { RegistryConfig } from "dockerode";
import { pack } from "tar-fs";
import { context } from "../../core/context.ts";
import { readText, removeAll } from "../../core/files.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { ImageRoot, Layer } from "../../core/sandbox.ts";
import type { Engine } from "../engine.ts";
import { LABEL } from "../labels.ts";
import { runBuild } from "./build.ts";
import { buildEnvironment } from "./build-environment.ts";
import { layerBuild, type Parent } from "./layer-build.ts";
import { allLogins } from "./logins.ts";
import { obtainDebian, pullImage } from "./root.ts";
import { removeSuperseded } from "./superseded.ts";
import { contextFiles, rootClass, rootReference } from "./tags.ts";

export interface Target {
  tag: string;
  class: string;
}

/** A Dockerfile need not be inside its context, so it travels under this name. */
const OWN_DOCKERFILE = ".omh.Dockerfile";

function copyHostPrograms(names: string[], folder: string): void {
  const places = (context().env.PATH ?? "").split(delimiter).filter(isAbsolute);
  for (const name of names) {
    const found = places.map((place) => join(place, name)).find(existsSync);
    if (found) copyFileSync(found, join(folder, name));
  }
}

async function sweep(engine: Engine, target: Target, { reporter }: ImageOptions): Promise<void> {
  const removed = await removeSuperseded(engine, target.class, target.tag);
  if (removed.length > 0) reporter.notice(`removed ${removed.join(", ")}, which this build replaces`);
}

export async function makeLayer(
  engine: Engine,
  layer: Layer,
  parent: Parent,
  target: Target,
  options: ImageOptions,
): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "omh-build-"));
  try {
    await options.reporter.progress(`Building the ${layer.name} image`, async (step) => {
      const host = await buildEnvironment(engine, options.caFile);
      const files = contextFiles(layer);
      const labels = { ...layer.labels, [LABEL.kind]: layer.kind, [LABEL.class]: target.class };
      const {
        withBuildKit,
        Dockerfile,
        options: own,
      } = layerBuild(engine.facts, parent, files.Dockerfile, labels);
      for (const [name, content] of Object.entries({
        ...files,
        Dockerfile,
        "build-ca.pem": host.certificates,
      }))
        writeFileSync(join(folder, name), content);
      copyHostPrograms(layer.hostPrograms ?? [], folder);
      const build = {
        ...own,
        buildargs: { ...host.args, ...layer.args, ...own.buildargs },
        networkmode: host.networkMode,
      };
      const context = pack(folder, { readable: true });
      await runBuild(
        engine,
        { tag: target.tag, withBuildKit, pullsNothing: true, context, options: build },
        step,
      );
    });
  } finally {
    removeAll(folder);
  }
  await sweep(engine, target, options);
}

async function makeOwnImage(
  engine: Engine,
  root: ImageRoot & { kind: "dockerfile" },
  options: ImageOptions,
): Promise<void> {
  const target = { tag: rootReference(root), class: rootClass(root) };
  const rules = dockerignore({ ignorecase: false }).add(readText(join(root.context, ".dockerignore")) ?? "");
  await options.reporter.progress(`Building ${basename(root.dockerfile)}`, async (step) => {
    const host = await buildEnvironment(engine, options.caFile);
    const withBuildKit = !engine.facts.isPodman;
    const build = {
      ...(withBuildKit ? {} : { registryconfig: (await allLogins()) as RegistryConfig }),
      dockerfile: OWN_DOCKERFILE,
      target: root.target,
      buildargs: { ...host.args, ...root.args },
      labels: { [LABEL.kind]: "own", [LABEL.class]: target.class },
      networkmode: host.networkMode,
    };
    const context = pack(root.context, {
      entries: rules.filter(root.files),
      finalize: false,
      finish(archive) {
        archive.entry({ name: OWN_DOCKERFILE }, readText(root.dockerfile) ?? "");
        archive.finalize();
      },
    });
    await runBuild(engine, { tag: target.tag, withBuildKit, context, options: build }, step);
  });
  await sweep(engine, target, options);
}

export function makeRoot(engine: Engine, root: ImageRoot, options: ImageOptions): Promise<void> {
  if (root.kind === "debian") return obtainDebian(engine, options.reporter);
  if (root.kind === "image") return pullImage(engine, root.reference, options.reporter);
  return makeOwnImage(engine, root, options);
}

export interface ImageOptions {
  reporter: Reporter;
  /** A certificate authority for builds to trust, besides the host's. */
  caFile?: string;
}
