import { makeDirectory } from "../core/files.ts";
import { GUEST } from "../core/paths.ts";
import { silentReporter } from "../core/reporter.ts";
import type { Mount } from "../core/sandbox.ts";
import {
  type ContainerDetails,
  createContainer,
  inspectContainer,
  removeContainer,
  startContainer,
  unpauseContainer,
} from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { ensureImage } from "../engine/images/ensure.ts";
import { LABEL, repoLabels } from "../engine/labels.ts";
import { ensureNetwork } from "../engine/networks.ts";
import { GATEWAY } from "../guest/gateway/grant.ts";
import type { PlanInput } from "../plan/input.ts";
import { agentLayer, BASE_LAYER } from "../plan/layers.ts";
import { gatewayName, inGatewayHome, networkName, socketVolume } from "../plan/network.ts";

const PROGRAM_LABEL = "omh.program";
const LIMITS = { memoryBytes: 1024 ** 3, pids: 64 };

/** All for memory: the gateway's time goes on system calls and TLS, not on its own code. */
const NODE_FLAGS = ["--max-semi-space-size=1", "--v8-pool-size=1", "--no-opt", "--expose-gc"];

export function isCurrent(
  container: ContainerDetails | undefined,
  input: PlanInput,
): container is ContainerDetails {
  return Boolean(
    container?.running && !container.paused && container.labels[PROGRAM_LABEL] === input.guestDirectory,
  );
}

/** On omh's own image: a project's has run the project's code, and the gateway holds keys. */
async function create(engine: Engine, input: PlanInput): Promise<string> {
  const { session, user, guestDirectory, profile } = input;
  const { repo } = session;
  const [grants, traffic] = [inGatewayHome(repo, "grants"), inGatewayHome(repo, "traffic")];
  makeDirectory(traffic);
  const mounts: Mount[] = [
    socketVolume(repo, false),
    { kind: "bind", source: guestDirectory, target: GUEST.bin, readOnly: true },
    { kind: "bind", source: grants, target: GATEWAY.grants, readOnly: true },
    { kind: "bind", source: traffic, target: GATEWAY.traffic },
  ];
  const layers = [BASE_LAYER, agentLayer(user, mounts)];
  // By now the agent has the terminal.
  const options = { reporter: silentReporter, caFile: profile.settings.ca_cert };
  const image = await ensureImage(engine, { root: { kind: "debian" }, layers }, options);
  // It listens on no port. On the host's own network, it has the host's loopback, resolver and VPN.
  const network = engine.facts.inVirtualMachine ? networkName(repo) : "host";
  if (network !== "host") await ensureNetwork(engine, network, repoLabels(repo));
  return createContainer(engine, {
    name: gatewayName(repo),
    image: image.tag,
    command: ["/usr/bin/node", ...NODE_FLAGS, `${GUEST.bin}/gateway.mjs`],
    labels: { ...repoLabels(repo), [LABEL.kind]: "gateway", [PROGRAM_LABEL]: guestDirectory },
    ...{ user, mounts, network, env: { MALLOC_ARENA_MAX: "1" }, limits: LIMITS, restarts: true },
  });
}

/** Gets the repository's gateway running with this omh's program. Returns the container's id. */
export async function runGateway(engine: Engine, input: PlanInput): Promise<string> {
  const found = await inspectContainer(engine, gatewayName(input.session.repo));
  const usable = found?.labels[PROGRAM_LABEL] === input.guestDirectory ? found : undefined;
  if (found && !usable) await removeContainer(engine, found.id);
  const id = usable?.id ?? (await create(engine, input));
  if (usable?.paused) await unpauseContainer(engine, id);
  else await startContainer(engine, id);
  return id;
}
