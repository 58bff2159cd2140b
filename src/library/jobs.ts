import { ignored } from "../core/debug.ts";
import type { Caller } from "../operations/caller.ts";
import type { Following } from "../operations/jobs.ts";
import type { Begun, Foreground } from "../operations/run-jobs.ts";
import { mask } from "../secrets/masking/mask.ts";
import { masked, type Run } from "./run.ts";
import type * as Api from "./types.ts";

// A program that uses only sessions loads neither.
const looking = () => import("../operations/jobs.ts");
const running = () => import("../operations/run-jobs.ts");

/** A listener that throws would otherwise leave a job running with nobody to finish it. */
function tell(listener: () => void): void {
  try {
    listener();
  } catch (error) {
    ignored(error);
  }
}

function following({ onEvent, onOutput }: Api.JobListeners): Following {
  return {
    onEvent: (event) => tell(() => onEvent?.(masked(event))),
    onOutput: (job, text) => tell(() => onOutput?.(job, mask(text))),
  };
}

function foreground(options: Api.RunOptions): Foreground | undefined {
  const { background, signal = new AbortController().signal } = options;
  return background ? undefined : { ...following(options), interruption: () => signal };
}

function jobOf({ job, notices }: Begun, { reporter }: Caller): Api.Job {
  for (const notice of notices) reporter.notice(notice);
  return masked(job);
}

export function jobsApi(run: Run): Api.Omh["jobs"] {
  const starter =
    (action: Api.Job["action"]) =>
    (agent: string, prompt = "", options: Api.JobOptions = {}) =>
      run(async (caller) => {
        const { start } = await running();
        const request = { ...options, action, agent, prompt, pr: options.pr?.toString() };
        return jobOf(await start(request, foreground(options), caller), caller);
      });
  return {
    ask: starter("ask"),
    implement: starter("implement"),
    review: starter("review"),
    get: (id) =>
      run(async () => {
        const { get } = await looking();
        return masked((await get(`${id}`)).job);
      }),
    list: (filter = {}) =>
      run(async () => {
        const { list } = await looking();
        return masked(await list(filter));
      }),
    wait: (id, options = {}) =>
      run(async (caller) => {
        const { wait } = await looking();
        const { job } = await wait(`${id}`, { ...following(options), timeoutMs: options.timeoutMs }, caller);
        return masked(job);
      }),
    cancel: (id) =>
      run(async (caller) => {
        const { cancel } = await looking();
        return masked(await cancel(`${id}`, caller));
      }),
    retry: (id, options = {}) =>
      run(async (caller) => {
        const { retry } = await running();
        return jobOf(await retry(`${id}`, foreground(options), caller), caller);
      }),
  };
}
