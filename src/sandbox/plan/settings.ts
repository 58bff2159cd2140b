import type { Limits } from "../../core/sandbox.ts";
import { reservedNotices, withoutReserved } from "../../harness/reserved.ts";
import { hostReferences, passedFromHost } from "../../profile/host-env.ts";
import { defaultMemoryBytes, parseBytes } from "../../profile/quantities.ts";
import { literalVariables } from "../../profile/variables.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";

function limitsOf({ profile: { settings }, machine }: PlanInput): Limits {
  const { sandbox_memory: memory, sandbox_cpus: cpus, sandbox_pids: pids } = settings;
  const memoryBytes = memory ? parseBytes(memory) : defaultMemoryBytes(machine.memoryBytes);
  // An engine refuses more cores than it has, and a team shares one setting across many machines.
  return { memoryBytes, pids, ...(cpus === undefined ? {} : { cpus: Math.min(cpus, machine.cpus) }) };
}

/** `[env]`, the host variables that MCP servers ask for, and the sandbox's limits. */
export function settingsPart(input: PlanInput): PlanPart {
  const { profile, hostEnv, adapter } = input;
  const references = hostReferences(profile);
  const missing = references.filter(({ from, optional }) => !optional && hostEnv[from] === undefined);
  return {
    env: withoutReserved(adapter, literalVariables(profile.settings.env)),
    secretEnv: withoutReserved(adapter, passedFromHost(profile, hostEnv)),
    limits: limitsOf(input),
    grants: [...new Set(references.map(({ from }) => `your $${from}`))],
    notices: [
      ...reservedNotices(adapter, "[env]", profile.settings.env),
      ...new Set(missing.map(({ from, wantedBy }) => `${wantedBy} wants $${from}, which is not set`)),
    ],
  };
}
