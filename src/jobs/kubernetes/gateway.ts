import { join } from "node:path";
import type { V1Pod } from "@kubernetes/client-node";
import { allDone } from "../../core/all-done.ts";
import { digest } from "../../core/digest.ts";
import { AUTHORITY_FILE, GATEWAY, ROOTS_FILE } from "../../gateway/guest/grant.ts";
import { withLock } from "../../home/lock.ts";
import type { Planned } from "../../sandbox/backend.ts";
import { call } from "../../sandbox/call.ts";
import { agentLayer, BASE_LAYER } from "../../sandbox/plan/layers.ts";
import { inGatewayHome } from "../../sandbox/plan/network.ts";
import { Deferral, Unanswered } from "../faults.ts";
import type { Cluster } from "./cluster.ts";
import { podGuest } from "./exec.ts";
import { publish } from "./images.ts";
import { CONTAINERS, gatewayManifest, POD_USER, policyManifests, policyNames } from "./manifests.ts";
import { forgetPod, installationId, readPod, recordedPods } from "./records.ts";
import { send } from "./send.ts";
import { standingOf } from "./status.ts";
import { admit, awaitContainer, type PodContext, type WatchedCluster } from "./waiting.ts";
import type { Watch } from "./watch.ts";

/** Its own jobs may be holding the room that it needs, so they give way. */
const GATEWAY_WAIT_MS = 10 * 60_000;

const PROGRAMS = ["pod", "pod-gateway.mjs"];

export interface Gateway {
  name: string;
  uid: string;
  address: string;
}

/** One for each repository, as on Docker, and for each version of omh's programs. */
export const gatewayNameFor = ({ session, input }: Planned): string =>
  `omh-${installationId()}-gateway-${digest(`${session.repo.key} ${input.guestDirectory}`, 8)}`;

export const targetOf = (name: string) => ({ pod: name, container: CONTAINERS.gateway });
export const podOf = (watch: Watch, name: string) => watch.pods(name)[0];
export const isLost = (pod: V1Pod) => standingOf(pod, CONTAINERS.gateway).is === "lost";

/** The policies come first, and stay for as long as any job has a record that names the gateway. */
export async function ensurePolicies(cluster: Cluster, name: string): Promise<void> {
  const policies = policyManifests({ name, installation: installationId() });
  // The lock waits out another job that, knowing nothing of this one's record, is removing them.
  await withLock(name, async () => {});
  await allDone(policies.map((policy) => cluster.create("networkpolicies", policy)));
}

/** On omh's own image: a project's has run the project's code, and the gateway holds keys. */
async function create(context: PodContext, sandbox: Planned, name: string): Promise<void> {
  const layers = [BASE_LAYER, agentLayer(POD_USER, [])];
  const { tag: image, architecture } = await publish(
    sandbox,
    { root: { kind: "debian" }, layers },
    context.reporter,
  );
  const shape = { name, image, architecture, installation: installationId() };
  const pod = gatewayManifest(shape, sandbox.input.profile.settings.jobs.kubernetes);
  await admit(context, () => context.cluster.create("pods", pod));
}

async function removePod({ cluster, watch }: WatchedCluster, name: string): Promise<void> {
  const uid = podOf(watch, name)?.metadata?.uid;
  await cluster.delete("pods", name, { gracePeriodSeconds: 0, preconditions: { uid } });
  // Or the next job would take it for one that is running.
  if (uid) await watch.soon(name, () => podOf(watch, name)?.metadata?.uid !== uid);
}

async function awaitGateway(
  given: PodContext,
  sandbox: Planned,
  name: string,
  isEnough?: (pod: V1Pod) => boolean,
): Promise<V1Pod> {
  const { watch } = given;
  const found = podOf(watch, name);
  if (found && standingOf(found, CONTAINERS.gateway).is === "running") return found;
  const patience = AbortSignal.timeout(GATEWAY_WAIT_MS);
  const context = { ...given, signal: AbortSignal.any([given.signal, patience]) };
  const find = () => {
    const pod = podOf(watch, name);
    if (pod && !isLost(pod)) return pod;
    throw new Unanswered("the gateway's pod has gone, and is being made again");
  };
  try {
    if (found && isLost(found)) await removePod(context, name);
    if (!podOf(watch, name)) await create(context, sandbox, name);
    await watch.soon(name, () => Boolean(podOf(watch, name)));
    return await awaitContainer(context, { name, container: CONTAINERS.gateway, find, isEnough });
  } catch (error) {
    throw patience.aborted
      ? new Deferral("network_outage", "the cluster found no room for the gateway")
      : error;
  }
}

/** Gets the gateway a node before its jobs, which could otherwise take all the room and then wait for it. */
export async function placeGateway(context: PodContext, sandbox: Planned, name: string): Promise<void> {
  await awaitGateway(context, sandbox, name, ({ spec }) => Boolean(spec?.nodeName));
}

const loaded = new Map<string, string>();

export async function ensureGateway(context: PodContext, sandbox: Planned, name: string): Promise<Gateway> {
  const { metadata, status } = await awaitGateway(context, sandbox, name);
  const [uid, address] = [`${metadata?.uid}`, `${status?.podIP}`];
  const files = Object.fromEntries([
    ...PROGRAMS.map((file) => [file, join(sandbox.input.guestDirectory, file)]),
    ...[AUTHORITY_FILE, ROOTS_FILE].map((file) => [
      file,
      inGatewayHome(sandbox.session.repo, "grants", file),
    ]),
  ]);
  const load = async () => {
    const guest = podGuest(context.cluster, targetOf(name));
    if (loaded.get(name) !== uid)
      await send(files, (input) => call(guest, "loadGateway", { grants: GATEWAY.grants }, { input }));
    loaded.set(name, uid);
  };
  if (loaded.get(name) !== uid) await withLock(name, load);
  return { name, uid, address };
}

/** Removes a job's record. The gateway and its policies go with the last that names them. */
export function releaseGateway(lookout: WatchedCluster, name: string, id: string): Promise<void> {
  const isUser = (other: string) => other !== id && readPod(other)?.gateway === name;
  return withLock(name, async () => {
    if (!recordedPods().some(isUser)) {
      await removePod(lookout, name);
      await allDone(policyNames(name).map((policy) => lookout.cluster.delete("networkpolicies", policy)));
    }
    forgetPod(id);
  });
}
