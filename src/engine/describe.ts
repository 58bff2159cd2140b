import type { Engine } from "./engine.ts";

/** What a bug report needs to say of an engine. It leaves out the machine's name, paths and proxies. */
export async function describeEngine(engine: Engine): Promise<Record<string, string>> {
  const info = await engine.ask("say what it is", (client) => client.info());
  const { facts, address } = engine;
  const traits = {
    rootless: facts.rootless,
    SELinux: facts.selinux,
    "in a virtual machine": facts.inVirtualMachine,
  };
  const held = Object.entries(traits).flatMap(([trait, holds]) => (holds ? trait : []));
  const size = `${facts.cpus} cores, ${(facts.memoryBytes / 2 ** 30).toFixed(1)} GiB`;
  const hasContainerdStore = `${info.DriverStatus}`.includes("io.containerd.snapshotter");
  return {
    engine: [facts.description, `API ${facts.apiVersion}`, ...held, `from ${address.source}`].join(", "),
    "engine-system": `${info.OperatingSystem}, Linux ${info.KernelVersion}, ${info.Architecture}, ${size}`,
    storage: `${info.Driver}${hasContainerdStore ? ", containerd image store" : ""}`,
    cgroups: `version ${info.CgroupVersion ?? "unknown"}, ${info.CgroupDriver}`,
    "default-runtime": `${info.DefaultRuntime}`,
  };
}
