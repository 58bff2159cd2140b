import type { EngineFacts } from "./engine.ts";

/** What to tell the user of an engine that ignores some of a sandbox's limits. */
export function unappliedLimits({ limitsMemory, limitsCpus, limitsPids, rootless }: EngineFacts) {
  const applies = { sandbox_memory: limitsMemory, sandbox_cpus: limitsCpus, sandbox_pids: limitsPids };
  const settings = (["sandbox_memory", "sandbox_cpus", "sandbox_pids"] as const).filter(
    (name) => applies[name] === false,
  );
  const needs = rootless ? "A rootless engine needs cgroup v2 and systemd" : "Its kernel lacks those cgroups";
  const warning = `this engine cannot apply ${settings.join(", ")}, so a sandbox can take the whole machine. ${needs}`;
  return settings.length > 0 ? { settings, warning } : undefined;
}
