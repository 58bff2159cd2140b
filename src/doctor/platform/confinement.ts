import { inspectContainer, pauseContainer, unpauseContainer } from "../../engine/containers.ts";
import { EngineRefusal, reasonOf } from "../../engine/errors.ts";
import { call } from "../../sandbox/call.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { type Check, fail, pass, skip, warn } from "../check.ts";
import { type Probes, seconds } from "./run.ts";

const CLOCK_TOLERANCE_MS = 2000;
/** Under cgroups 2 and 1. */
const LIMIT_FILES = {
  memory: ["memory.max", "memory/memory.limit_in_bytes"],
  processes: ["pids.max", "pids/pids.max"],
};

const read = async (sandbox: Sandbox, ...paths: string[]) =>
  (await call(guestOf(sandbox), "readFiles", { paths })).stdout;

/** `status` is a process's in /proc. gVisor enforces `no-new-privileges` without showing it there. */
export function privilegesCheck(status: string, hasOwnKernel: boolean): Check {
  const hasNone = /^CapEff:\s+0+$/m.test(status) && /^CapBnd:\s+0+$/m.test(status);
  const canGain = hasOwnKernel ? /^NoNewPrivs:\s+0$/m.test(status) : !/^NoNewPrivs:\s+1$/m.test(status);
  return hasNone && !canGain
    ? pass("privileges", "the agent has no capabilities, and can gain none")
    : fail(
        "privileges",
        "the engine left the agent capabilities, or a way to gain them\nUse another engine.",
      );
}

async function limitsCheck(sandbox: Sandbox): Promise<Check> {
  const { limits, runtime } = sandbox.plan;
  if (runtime) return skip("limits", `they cannot be read from inside ${runtime}`);
  const applies = async (files: string[], most = 0) =>
    Number.parseInt(await read(sandbox, ...files.map((file) => `/sys/fs/cgroup/${file}`)), 10) <= most;
  const unlimited = [
    ...((await applies(LIMIT_FILES.memory, limits.memoryBytes)) ? [] : ["memory"]),
    ...((await applies(LIMIT_FILES.processes, limits.pids)) ? [] : ["processes"]),
  ];
  return unlimited.length > 0
    ? warn(
        "limits",
        `the sandbox shows no limit on its ${unlimited.join(" or ")}, so an agent could use them up`,
      )
    : pass("limits", "the kernel limits the sandbox's memory and processes");
}

async function clockCheck(sandbox: Sandbox): Promise<Check> {
  const before = Date.now();
  const inside = await call(guestOf(sandbox), "readClock", {});
  const gap = Math.max(before - inside, inside - Date.now());
  return gap <= CLOCK_TOLERANCE_MS
    ? pass("clock", "the sandbox has the host's time")
    : warn(
        "clock",
        `the sandbox's time is ${seconds(gap)} from the host's. Restart the engine's virtual machine`,
      );
}

export async function pauseCheck({ engine, session }: Sandbox): Promise<Check> {
  try {
    await pauseContainer(engine, session.container);
  } catch (error) {
    if (!(error instanceof EngineRefusal)) throw error;
    return warn("pause", `the engine cannot pause, so a sync has to stop the sandbox\n${reasonOf(error)}`);
  }
  const found = await inspectContainer(engine, session.container);
  await unpauseContainer(engine, session.container);
  return found?.paused
    ? pass("pause", "the sandbox pauses and goes on")
    : fail("pause", "the engine agreed to pause the sandbox, and did not\nUse another engine.");
}

export const confinementProbes = (sandbox: Sandbox): Probes => ({
  privileges: async () =>
    privilegesCheck(await read(sandbox, "/proc/self/status"), Boolean(sandbox.plan.runtime)),
  limits: () => limitsCheck(sandbox),
  clock: () => clockCheck(sandbox),
});
