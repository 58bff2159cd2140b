import { readFileSync } from "node:fs";
import type { V1Pod } from "@kubernetes/client-node";
import { OmhError } from "../../core/errors.ts";
import { withLock } from "../../core/lock.ts";
import { GUEST, shipped } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import { allDone } from "../../core/settled.ts";
import { POD } from "../../guest/pod/places.ts";
import { ensureTrust } from "../../network/authority.ts";
import { writeGrant } from "../../network/grants.ts";
import { bootArguments, containerEnv, stageProfile } from "../../session/launch/container.ts";
import { stageMounts } from "../../session/launch/stage.ts";
import { readRecord } from "../../session/records.ts";
import type { Remote, Sandbox } from "../../session/sandbox/sandbox.ts";
import { JobFault } from "../faults.ts";
import { allowing, type Cluster, clusterAt } from "./cluster.ts";
import { openPodDoor, runInPod, type Target } from "./exec.ts";
import { rootsOf } from "./fetch.ts";
import {
  ensureGateway,
  ensurePolicies,
  gatewayNameFor,
  keepLinked,
  type Linked,
  requireReachable,
  sendGrant,
} from "./gateway.ts";
import { publish, registryOf } from "./images.ts";
import { CONTAINERS, jobManifest, LABELS, POD_USER } from "./manifests.ts";
import { installationId, type PodRecord, readPod, updatePod, writePod } from "./records.ts";
import { send } from "./send.ts";
import { lostPod, OUT_OF_MEMORY, reasonToWait, wasKilledForMemory } from "./status.ts";
import { admit, awaitContainer, type Errand } from "./waiting.ts";
import { type Watch, watching } from "./watch.ts";

export interface PodRequest {
  /** The job's id, or another name that is this home's alone. */
  id: string;
  reporter: Reporter;
  /** The pod stays linked to its gateway until this is aborted. */
  signal: AbortSignal;
}

export const withPodLock = <T>(id: string, work: () => Promise<T>): Promise<T> => withLock(`pod-${id}`, work);

export const agentOf = ({ pod }: PodRecord): Target => ({ pod: `${pod?.name}`, container: CONTAINERS.agent });

/** The pod that was given the files, if it is still there. */
export function loadedPod(watch: Watch, { name, pod }: PodRecord): V1Pod | undefined {
  return watch.pods({ [LABELS.name]: name }).find(({ metadata }) => metadata?.uid === pod?.uid);
}

function requireSupported({ input: { profile, credential, network, adapter } }: Sandbox): void {
  const orDocker = "or run this repository's jobs here: omh repo set jobs.runner docker";
  registryOf(profile.settings);
  requireReachable(network.grant);
  if (profile.settings.services.length > 0)
    throw new OmhError("the Kubernetes runner does not start `services`", {
      remedy: `Unset them, ${orDocker}`,
    });
  if (credential.login)
    throw new OmhError(
      `${adapter?.name}'s login would have to be inside the pod, and only keys can stay outside it`,
      {
        remedy: `Store a key or a long-lived token (omh auth set ${adapter?.name}), ${orDocker}`,
      },
    );
}

const isOpen = ({ input }: Sandbox) => input.profile.settings.network === "open";

async function createJob(
  errand: Errand,
  sandbox: Sandbox,
  id: string,
  record: PodRecord,
): Promise<string | undefined> {
  const { cluster, reporter, signal } = errand;
  const { namespace, batch } = cluster;
  const { plan, session, input } = sandbox;
  const { name, gateway, mounts } = record;
  const image = await publish(sandbox, plan.recipe, reporter);
  const shape = {
    ...{ name, gateway, mounts, installation: installationId(), isOpen: isOpen(sandbox) },
    ...{ image: image.tag, hostname: session.id, env: containerEnv(plan, image), limits: plan.limits },
    command: [`${GUEST.bin}/pod`, "keep", ...bootArguments(plan)],
  };
  const body = jobManifest(shape, input.profile.settings.jobs.kubernetes);
  const create = async () => {
    signal.throwIfAborted();
    const made = await cluster
      .ask("make a Job", () => batch.createNamespacedJob({ namespace, body }))
      .catch(allowing(409));
    return made ?? cluster.ask("describe a Job", () => batch.readNamespacedJob({ namespace, name }));
  };
  return (await admit(errand, () => withPodLock(id, create))).metadata?.uid;
}

/** From the job's own pod and before anything runs there, since a policy may also take a moment to apply. */
async function requireFenced(
  cluster: Cluster,
  pod: string,
  address: string,
  isChecked: boolean,
): Promise<void> {
  const probe = [
    readFileSync(shipped("images", "guest", "pod-probe"), "utf8"),
    "probe",
    address,
    `${POD.gatewayPort}`,
    isChecked ? `${POD.canaryPort}` : "",
  ];
  const verdict = (
    await runInPod(cluster, { pod, container: CONTAINERS.load }, ["bash", "-c", ...probe])
  ).trim();
  if (verdict === "fenced") return;
  if (verdict === "unfenced")
    throw new JobFault(
      "blocked",
      "network_policy_not_enforced",
      "this cluster does not enforce the NetworkPolicy that confines a job",
      {
        evidence: `its pod reached port ${POD.canaryPort} of the gateway, which the policy closes`,
        remedy:
          "Use a network plugin that enforces policies, and no policy that allows all egress in the namespace.\nOr give agents the whole network: omh repo set network open",
      },
    );
  throw new JobFault("blocked", "gateway_unreachable", `its pod cannot reach the gateway's, at ${address}`, {
    remedy: `Allow port ${POD.gatewayPort} between pods of the namespace ${cluster.namespace}.`,
  });
}

async function fillPod(errand: Errand, sandbox: Sandbox, id: string, record: PodRecord): Promise<PodRecord> {
  const { cluster, watch } = errand;
  const { name, gateway, mounts } = record;
  // The gateway is admitted first, or jobs could take all of a quota and wait for it.
  await ensureGateway(errand, sandbox, gateway);
  const jobUid = await createJob(errand, sandbox, id, record);
  let wasSeen = false;
  const found = await awaitContainer(errand, CONTAINERS.load, () => {
    const pod = watch
      .pods({ [LABELS.name]: name })
      .find(({ metadata }) => metadata?.ownerReferences?.[0]?.uid === jobUid);
    if (wasSeen && !pod) throw lostPod("was deleted");
    wasSeen = Boolean(pod);
    const refusal = pod ? undefined : watch.refusalOf(jobUid);
    return pod ?? (refusal && reasonToWait(refusal));
  });
  const pod = { name: `${found.metadata?.name}`, uid: `${found.metadata?.uid}` };
  const target = { pod: pod.name, container: CONTAINERS.load };
  const sources = mounts.map((mount, index) => [
    `${index}`,
    mount.kind === "bind" ? mount.source : undefined,
  ]);
  const bin = mounts.findIndex(({ target }) => target === GUEST.bin);
  const roots = JSON.stringify(rootsOf(mounts).map(({ source: _, ...root }) => root));
  const unpack = `cd ${POD.files} && mkdir -p state && tar -x --no-same-owner && /usr/bin/node ${bin}/courier.mjs mark "$1"`;
  const { address } = await ensureGateway(errand, sandbox, gateway);
  await allDone([
    requireFenced(cluster, pod.name, address, !isOpen(sandbox)),
    send(cluster, target, Object.fromEntries(sources), ["sh", "-c", unpack, "unpack", roots]),
  ]);
  updatePod(id, { pod });
  return { ...record, pod };
}

async function link(errand: Errand, sandbox: Sandbox, record: PodRecord): Promise<Linked> {
  const { cluster } = errand;
  const { gateway } = record;
  const found = await ensureGateway(errand, sandbox, gateway);
  const [grant] = await allDone([
    sendGrant(cluster, gateway, sandbox.session),
    runInPod(cluster, agentOf(record), [`${GUEST.bin}/pod`, "link", found.address, `${POD.gatewayPort}`]),
  ]);
  return { ...found, grant };
}

async function enter(errand: Errand, id: string, record: PodRecord): Promise<void> {
  const { cluster, watch } = errand;
  const find = () => {
    const pod = loadedPod(watch, record);
    if (!pod) throw lostPod("was deleted");
    if (wasKilledForMemory(pod, CONTAINERS.agent))
      throw new JobFault("failed", "out_of_memory", OUT_OF_MEMORY);
    return pod;
  };
  if (find().status?.phase === "Pending") {
    const target = { pod: `${record.pod?.name}`, container: CONTAINERS.load };
    await runInPod(cluster, target, ["touch", `${POD.files}/loaded`]).catch((error) => {
      // The container ends as soon as it sees the file, which can cut the command off.
      if (find().status?.phase === "Pending") throw error;
    });
  }
  await awaitContainer(errand, CONTAINERS.agent, find);
  updatePod(id, { isHeld: false });
}

/** Gets a sandbox running in a pod, or adopts the one that it has. */
async function openPod(sandbox: Sandbox, { id, reporter, signal }: PodRequest): Promise<PodRecord> {
  const { session, input, plan } = sandbox;
  const { settings } = input.profile;
  const earlier = readPod(id);
  if (!earlier?.pod) requireSupported(sandbox);
  const cluster = clusterAt(earlier?.place ?? settings.jobs.kubernetes);
  await stageProfile(sandbox);
  await ensureTrust(session.repo, input.network.caFiles);

  return watching(cluster, async (watch) => {
    const errand = { cluster, watch, reporter, signal };
    signal.throwIfAborted();
    let record =
      earlier ??
      writePod(id, {
        ...{ name: `omh-${installationId()}-${id}`, place: cluster.place, gateway: gatewayNameFor(sandbox) },
        ...{ session, createdAt: readRecord(session)?.createdAt, mounts: plan.mounts },
      });
    if (settings.network !== "none") writeGrant(session, input.network);
    await ensurePolicies(cluster, record.gateway);
    if (!record.pod) {
      stageMounts(record.mounts);
      record = await fillPod(errand, sandbox, id, record);
    }
    await enter(errand, id, record);
    const relink = (now: Watch) => link({ ...errand, watch: now }, sandbox, record);
    void keepLinked(errand, sandbox, record.gateway, relink, await relink(watch));
    return record;
  });
}

/** A pod as the place where a launch's sandbox runs. */
export function inPod(request: PodRequest): Remote {
  let opening: Promise<PodRecord> | undefined;
  return {
    user: POD_USER,
    async openDoor(sandbox) {
      opening ??= openPod(sandbox, request);
      const record = await opening;
      return openPodDoor(clusterAt(record.place), agentOf(record), sandbox.session);
    },
  };
}
