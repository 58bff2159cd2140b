import type { Limits } from "../../core/sandbox.ts";
import { unappliedLimits } from "../../engine/limits.ts";
import { reservedNotices, withoutReserved } from "../../harness/reserved.ts";
import { hostReferences, passedFromHost } from "../../profile/host-env.ts";
import { defaultMemoryBytes, parseBytes } from "../../profile/quantities.ts";
import { definitionOf } from "../../profile/settings-schema.ts";
import { literalVariables } from "../../profile/variables.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";

function limitsOf({ profile: { settings }, machine }: PlanInput): Limits {
  const { sandbox_memory: memory, sandbox_cpus: cpus, sandbox_pids: pids } = settings;
  const memoryBytes = memory ? parseBytes(memory) : defaultMemoryBytes(machine.memoryBytes);
  // An engine refuses more cores than it has, and a team shares one setting across many machines.
  return { memoryBytes, pids, ...(cpus === undefined ? {} : { cpus: Math.min(cpus, machine.cpus) }) };
}

/** `omh setup` and `omh doctor` speak of the default limits. One that the user has set is named at each launch. */
function limitNotices({ profile: { settings }, machine }: PlanInput): string[] {
  const unapplied = unappliedLimits(machine);
  const isSet = unapplied?.settings.some((name) => settings[name] !== definitionOf(name)?.fallback);
  return unapplied && isSet ? [unapplied.warning] : [];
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
      ...limitNotices(input),
      ...reservedNotices(adapter, "[env]", profile.settings.env),
      ...new Set(missing.map(({ from, wantedBy }) => `${wantedBy} wants $${from}, which is not set`)),
    ],
  };
}
