import type { V1Pod } from "@kubernetes/client-node";
import { allDone } from "../../core/all-done.ts";
import { GUEST } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { ensureTrust, refreshTrust } from "../../gateway/authority.ts";
import { writeGrant } from "../../gateway/grants.ts";
import type { Planned } from "../../sandbox/backend.ts";
import { bootArguments, containerEnv } from "../../sandbox/boot.ts";
import { call } from "../../sandbox/call.ts";
import { stageMounts, stageProfile } from "../../sandbox/stage.ts";
import { stopSandbox } from "../../session/lifecycle.ts";
import { updateRecord } from "../../session/records.ts";
import { liveHarnesses, sandboxState } from "../../session/state.ts";
import { Deferral, JobFault, Unanswered } from "../faults.ts";
import { Cluster } from "./cluster.ts";
import { podGuest } from "./exec.ts";
import { requireFenced } from "./fence.ts";
import { ensureGateway, ensurePolicies, type Gateway, gatewayNameFor, placeGateway } from "./gateway.ts";
import { publish } from "./images.ts";
import { keepLinked, link, sendGrant } from "./link.ts";
import { holdLogin } from "./login.ts";
import { CONTAINERS, jobManifest } from "./manifests.ts";
import { installationId, type PodRecord, readPod, updatePod, writePod } from "./records.ts";
import { sendMounts } from "./send.ts";
import { lostPod, OUT_OF_MEMORY, standingOf, wasKilledForMemory } from "./status.ts";
import { requireSupported } from "./supported.ts";
import { admitJob, awaitContainer, type PodContext } from "./waiting.ts";
import { type Watch, watching } from "./watch.ts";

export interface PodRequest {
  /** The job's id, or another name that is this home's alone. */
  id: string;
  reporter: Reporter;
  /** The pod stays linked to its gateway until this is aborted. */
  signal: AbortSignal;
}

/** The pod that was given the files, if it is still there. */
export function loadedPod(watch: Watch, { name, pod }: Pick<PodRecord, "name" | "pod">): V1Pod | undefined {
  return watch.pods(name).find(({ metadata }) => metadata?.uid === pod?.uid);
}

function requirePod(watch: Watch, record: Pick<PodRecord, "name" | "pod">): V1Pod {
  const pod = loadedPod(watch, record);
  if (!pod) throw lostPod("was deleted");
  return pod;
}

const isOpen = ({ input }: Planned) => input.profile.settings.network === "open";

async function createJob(context: PodContext, sandbox: Planned, record: PodRecord): Promise<V1Pod> {
  const { plan, session, input } = sandbox;
  const { name, gateway, mounts } = record;
  const image = await publish(sandbox, plan.recipe, context.reporter);
  const shape = {
    ...{ name, gateway, mounts, installation: installationId(), isOpen: isOpen(sandbox) },
    ...{ image: image.tag, hostname: session.id, env: containerEnv(plan, image), limits: plan.limits },
    architecture: image.architecture,
    runtime: plan.runtime,
    command: [`${GUEST.bin}/pod`, "keep", ...bootArguments(plan)],
  };
  return admitJob(context, gateway, name, jobManifest(shape, input.profile.settings.jobs.kubernetes));
}

/** Returns the gateway that the pod has been told of. */
async function fillPod(
  context: PodContext,
  sandbox: Planned,
  id: string,
  record: PodRecord,
): Promise<Gateway> {
  const { cluster, watch } = context;
  const { name, gateway, mounts } = record;
  stageMounts(mounts);
  await placeGateway(context, sandbox, gateway);
  const { metadata } = await createJob(context, sandbox, record);
  const pod = { name: `${metadata?.name}`, uid: `${metadata?.uid}` };
  await awaitContainer(context, {
    name,
    container: CONTAINERS.load,
    find: () => requirePod(watch, { name, pod }),
  });
  const target = { pod: pod.name, container: CONTAINERS.load };
  const prove = async () => {
    const found = await ensureGateway(context, sandbox, gateway);
    await requireFenced(cluster, target, found.address, !isOpen(sandbox));
    return found;
  };
  const [proven] = await allDone([prove(), sendMounts(cluster, target, id, mounts)]);
  record.pod = pod;
  updatePod(id, { pod });
  return proven;
}

async function enter(context: PodContext, id: string, record: PodRecord): Promise<void> {
  const { cluster, watch } = context;
  const find = () => {
    const pod = requirePod(watch, record);
    if (wasKilledForMemory(pod, CONTAINERS.agent))
      throw new JobFault("failed", "out_of_memory", OUT_OF_MEMORY);
    return pod;
  };
  if (find().status?.phase === "Pending") {
    const target = { pod: `${record.pod?.name}`, container: CONTAINERS.load };
    await call(podGuest(cluster, target), "finishLoading", {}).catch(async (error) => {
      // The container ends as soon as it sees the file, which can cut the command off.
      const isLoaded = () => standingOf(find(), CONTAINERS.load).is !== "running";
      if (!(await watch.soon(record.name, isLoaded))) throw error;
    });
  }
  await awaitContainer(context, { name: record.name, container: CONTAINERS.agent, find });
  updatePod(id, { isHeld: false });
}

/** A container here would go on writing to the files that the pod is given. */
async function stopIfIdle(session: Session): Promise<void> {
  if ((await sandboxState(session)).state === "stopped") return;
  const live = await liveHarnesses(session);
  if (live.length > 0)
    throw new Deferral("checkout_contention", `${live.join(" and ")} is running in ${session.id}`, {
      remedy: `Leave it, or: omh ${session.id} down`,
    });
  const stopping = await stopSandbox(session);
  if ("reason" in stopping) throw new Unanswered(stopping.reason);
}

/** The pod is recorded before anything is made for it. */
async function recordPod(sandbox: Planned, id: string): Promise<PodRecord> {
  const { session, input, plan } = sandbox;
  const { place } = new Cluster(input.profile.settings.jobs.kubernetes);
  await stopIfIdle(session);
  const [name, gateway] = [`omh-${installationId()}-${id}`, gatewayNameFor(sandbox)];
  return writePod(id, { name, place, gateway, session, mounts: plan.mounts });
}

/** Gets a sandbox running in a pod, or adopts the one that it has. */
export async function openPod(sandbox: Planned, { id, reporter, signal }: PodRequest): Promise<PodRecord> {
  const { session, input } = sandbox;
  const earlier = readPod(id);
  if (!earlier?.pod) {
    requireSupported(sandbox);
    await stageProfile(sandbox);
  }
  await ensureTrust(session.repo, input.network.caFiles);
  await refreshTrust(session.repo, input.network.caFiles);
  const record = earlier ?? (await recordPod(sandbox, id));
  const cluster = new Cluster(record.place);
  signal.throwIfAborted();
  updateRecord(session, { away: id });
  if (input.profile.settings.network !== "none") writeGrant(session, input.network);
  await holdLogin(input, reporter, signal);

  return watching(cluster, async (watch) => {
    const context = { cluster, watch, reporter, signal };
    await ensurePolicies(cluster, record.gateway);
    const proven = record.pod ? undefined : await fillPod(context, sandbox, id, record);
    const [granted] = await allDone([
      proven && sendGrant(cluster, proven, session),
      enter(context, id, record),
    ]);
    void keepLinked(context, sandbox, record, granted ?? (await link(context, sandbox, record)));
    return record;
  });
}
