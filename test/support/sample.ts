import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { World } from "./world.ts";

/** A checkout is known by its path, so a sample is written and opened at the same one. */
export interface Sample {
  place: string;
  archive: string;
}

const fixture = (name: string) => join(import.meta.dirname, `../fixtures/${name}.tar.gz`);

/** One of everything that a release stores. */
export const homeSample = (format: number): Sample => ({
  place: "/tmp/omh-sample",
  archive: fixture(`format-${format}`),
});

export const SESSION_SAMPLES: Sample = { place: "/tmp/omh-sessions", archive: fixture("format-1-sessions") };

export function emptySampleWorld({ place }: Sample, options = {}): World {
  rmSync(place, { recursive: true, force: true });
  mkdirSync(place);
  return new World({ ...options, dir: place });
}

export function openSample(sample: Sample): World {
  const world = emptySampleWorld(sample);
  rmSync(world.repo, { recursive: true });
  execFileSync("tar", ["-xzf", sample.archive, "--no-same-owner", "-C", sample.place]);
  // An old date would start a reaper, which could outlive this test and meet the next sample at the same path.
  world.write(join(world.home, "reaped-at"), "");
  return world;
}

/** A job database with a job in every phase and a task in every state, and in `shown.json` what was printed of them. */
export const JOB_SAMPLE: Sample = { place: "/tmp/omh-jobs", archive: fixture("format-1-jobs") };
