import { maskDebugLinesWith } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { mask } from "../secrets/masking/mask.ts";
import { jobsApi } from "./jobs.ts";
import { runnerFor } from "./run.ts";
import { sessionsApi } from "./sessions.ts";
import type * as Api from "./types.ts";

export { OmhError };

export function createOmh(options: Api.OmhOptions): Api.Omh {
  maskDebugLinesWith(mask);
  const run = runnerFor(options);
  return { sessions: sessionsApi(run), jobs: jobsApi(run) };
}
