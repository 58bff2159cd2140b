import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { World } from "./world.ts";

/** A checkout is known by its path, so a sample is written and opened at the same one. */
export const SAMPLE_PLACE = "/tmp/omh-sample";
export const sampleArchive = (format: number) =>
  join(import.meta.dirname, `../fixtures/format-${format}.tar.gz`);

export function emptySampleWorld(options = {}): World {
  rmSync(SAMPLE_PLACE, { recursive: true, force: true });
  mkdirSync(SAMPLE_PLACE);
  return new World({ ...options, dir: SAMPLE_PLACE });
}

export function openSample(format: number): World {
  const world = emptySampleWorld();
  rmSync(world.repo, { recursive: true });
  execFileSync("tar", ["-xzf", sampleArchive(format), "--no-same-owner", "-C", SAMPLE_PLACE]);
  // An old date would start a reaper, which could outlive this test and meet the next sample at the same path.
  world.write(join(world.home, "reaped-at"), "");
  return world;
}
