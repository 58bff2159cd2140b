import { randomUUID } from "node:crypto";
import { makeDirectory, writeAtomic } from "../core/files.ts";
import { GUEST } from "../core/paths.ts";
import { silentReporter } from "../core/reporter.ts";
import type { Mount, Recipe } from "../core/sandbox.ts";
import type { Repo } from "../core/session.ts";
import {
  type ContainerDetails,
  createContainer,
  inspectContainer,
  listContainers,
  removeContainer,
  renameContainer,
  startContainer,
  unpauseContainer,
} from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { ensureImage } from "../engine/images/ensure.ts";
import { LABEL, repoLabels } from "../engine/labels.ts";
import { ensureNetwork } from "../engine/networks.ts";
import { omhHome } from "../home/layout.ts";
import type { PlanInput } from "../sandbox/plan/input.ts";
import { agentLayer, BASE_LAYER } from "../sandbox/plan/layers.ts";
import { gatewayName, inGatewayHome, networkName, socketVolume } from "../sandbox/plan/network.ts";
import { CURRENT_FILE, GATEWAY } from "./guest/grant.ts";

const PROGRAM_LABEL = "omh.program";
const KIND = "gateway";
const ID_LABEL = "omh.gateway";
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

/** Frees the name. One that is running stays until the requests that it carries have been answered. */
async function setAside(
  engine: Engine,
  { id, name, labels, running, paused }: ContainerDetails,
): Promise<void> {
  const canDrain = labels[ID_LABEL] && running && !paused;
  await (canDrain ? renameContainer(engine, id, `${name}-${labels[ID_LABEL]}`) : removeContainer(engine, id));
}

/** omh's own image: a project's has run the project's code, and the gateway holds keys. */
export function gatewayRecipe({ session, user }: PlanInput): Recipe {
  return {
    root: { kind: "debian" },
    layers: [BASE_LAYER, agentLayer(user, [socketVolume(session.repo, false)])],
  };
}

async function create(
  engine: Engine,
  input: PlanInput,
  id: string,
  outdated: ContainerDetails | undefined,
): Promise<string> {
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
  // By now the agent has the terminal. The image was made with the sandbox's, unless somebody has removed it.
  const options = { reporter: silentReporter, caFile: profile.settings.ca_cert };
  const image = await ensureImage(engine, gatewayRecipe(input), options);
  // It listens on no port. On the host's own network, it has the host's loopback, resolver and VPN.
  const network = engine.facts.inVirtualMachine ? networkName(repo) : "host";
  if (network !== "host") await ensureNetwork(engine, network, repoLabels(repo));
  if (outdated) await setAside(engine, outdated);
  return createContainer(engine, {
    name: gatewayName(repo),
    image: image.tag,
    command: ["/usr/bin/node", ...NODE_FLAGS, `${GUEST.bin}/gateway.mjs`],
    labels: { ...repoLabels(repo), [LABEL.kind]: KIND, [PROGRAM_LABEL]: guestDirectory, [ID_LABEL]: id },
    ...{
      user,
      mounts,
      network,
      env: { MALLOC_ARENA_MAX: "1", OMH_GATEWAY_ID: id },
      limits: LIMITS,
      restarts: true,
    },
  });
}

/** Gets the repository's gateway running with this omh's program. Returns the container's id. */
export async function runGateway(engine: Engine, input: PlanInput): Promise<string> {
  const found = await inspectContainer(engine, gatewayName(input.session.repo));
  const usable = found?.labels[PROGRAM_LABEL] === input.guestDirectory ? found : undefined;
  const gatewayId = usable?.labels[ID_LABEL] ?? randomUUID().slice(0, 8);
  const id = usable?.id ?? (await create(engine, input, gatewayId, found));
  writeAtomic(inGatewayHome(input.session.repo, "grants", CURRENT_FILE), gatewayId);
  if (usable?.paused) await unpauseContainer(engine, id);
  else await startContainer(engine, id);
  return id;
}

/** The gateway, and any that it has replaced and that is still finishing. */
export async function removeGateways(engine: Engine, repo: Repo): Promise<void> {
  // The checkout may have moved since, so its path does not count.
  const labels = { [LABEL.home]: omhHome(), [LABEL.repo]: repo.key, [LABEL.kind]: KIND };
  for (const { id } of await listContainers(engine, labels)) await removeContainer(engine, id);
}
