import { existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import type { Reporter } from "../core/reporter.ts";
import type { Engine } from "../engine/engine.ts";
import { presentImages } from "../engine/images/ensure.ts";
import { omhHome } from "../home/layout.ts";
import { type Check, fail, pass, skip } from "./check.ts";
import { withProbeContainer } from "./container.ts";

const GIGABYTE = 1e9;

export function roomCheck(name: string, bytes: number, use: string, remedy: string): Check {
  const free = `${(bytes / GIGABYTE).toFixed(1)} GB free for ${use}`;
  return bytes >= GIGABYTE ? pass(name, free) : fail(name, `${free}\n${remedy}`);
}

export function homeDiskCheck(): Check {
  let folder = omhHome();
  while (!existsSync(folder)) folder = dirname(folder);
  const { bavail, bsize } = statfsSync(folder);
  return roomCheck("disk", bavail * bsize, omhHome(), "Make room: omh prune");
}

/** The API does not tell, and the disk may be a virtual machine's, so a container measures its own root. */
export async function engineDiskCheck(engine: Engine, reporter: Reporter): Promise<Check> {
  const [image] = await presentImages(engine, { root: { kind: "debian" }, layers: [] });
  if (!image) return skip("engine-disk", "there is no image to measure it from yet: omh setup");
  const bytes = await withProbeContainer(engine, { image }, reporter, (sh) =>
    sh("echo $(($(stat -f -c '%a * %S' /)))"),
  );
  const enlarge = engine.facts.inVirtualMachine ? ", or give the engine's virtual machine a larger disk" : "";
  return roomCheck("engine-disk", Number(bytes), "images and containers", `Make room: omh prune${enlarge}`);
}
