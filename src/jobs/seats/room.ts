import { statfsSync } from "node:fs";
import type { ErrorDetails } from "../../core/errors.ts";
import { makeDirectory } from "../../core/files.ts";
import { omhHome } from "../../home/layout.ts";
import { JobFault } from "../faults.ts";

const GIBIBYTE = 2 ** 30;

/** That a seat's tools cannot be had is no verdict on the code, so the job blocks and a retry tries again. */
export function unavailable(message: string, details: ErrorDetails): JobFault {
  return new JobFault("blocked", "seat_toolchain_unavailable", message, details);
}

function freeBytes(): number {
  makeDirectory(omhHome());
  const { bavail, bsize } = statfsSync(omhHome());
  return bavail * bsize;
}

export function requireRoom(free = freeBytes()): void {
  if (free >= 4 * GIBIBYTE) return;
  const has = (Math.floor((free / GIBIBYTE) * 10) / 10).toFixed(1);
  throw unavailable(`a seat needs 4 GiB free for its copies, and ${omhHome()} has ${has} GiB`, {
    remedy: "Make room: omh prune",
  });
}
