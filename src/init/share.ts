import { randomUUID } from "node:crypto";
import { basename, join } from "node:path";
import { OmhError } from "../core/errors.ts";
import { makeDirectory, readText, writeAtomic } from "../core/files.ts";
import { removeTree } from "../core/remove.ts";
import {
  createContainer,
  lastOutput,
  removeContainer,
  startContainer,
  untilStopped,
} from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { EngineRefusal, SHARE_THE_HOME } from "../engine/errors.ts";
import { LABEL } from "../engine/labels.ts";
import { inHome, omhHome } from "../home/layout.ts";
import { dockerBackend } from "../sandbox/docker/backend.ts";

/** Copies a file within `folder` from a container, as an agent would. Returns what that printed. */
async function copyInside(engine: Engine, image: string, folder: string): Promise<string> {
  const name = `omh-${basename(folder)}`;
  try {
    await createContainer(engine, {
      name,
      image,
      command: ["cp", "/share/sent", "/share/returned"],
      user: dockerBackend(engine).user,
      labels: { [LABEL.home]: omhHome() },
      env: {},
      mounts: [{ kind: "bind", source: folder, target: "/share" }],
      network: "none",
    });
    await startContainer(engine, name);
    await untilStopped(engine, name);
    return await lastOutput(engine, name, 5);
  } catch (error) {
    if (error instanceof EngineRefusal && error.remedy === SHARE_THE_HOME) return error.evidence ?? "";
    throw error;
  } finally {
    await removeContainer(engine, name);
  }
}

/** A virtual machine may lack the folder, have an empty one in its place, or share it read-only. */
export async function requireSharedHome(engine: Engine, image: string): Promise<void> {
  const token = randomUUID();
  const folder = inHome.temporary(`share-${token}`);
  makeDirectory(folder);
  try {
    writeAtomic(join(folder, "sent"), token);
    const evidence = await copyInside(engine, image, folder);
    if (readText(join(folder, "returned")) === token) return;
    throw new OmhError("engine_refused", `a container cannot read and write ${omhHome()}`, {
      evidence,
      remedy: `${SHARE_THE_HOME}\nThen run again: omh setup`,
    });
  } finally {
    await removeTree(folder);
  }
}
