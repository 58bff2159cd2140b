import type { V1ContainerStatus, V1Pod } from "@kubernetes/client-node";
import { OmhError } from "../../core/errors.ts";
import { lastLines } from "../../core/text.ts";
import { Deferral, JobFault } from "../faults.ts";
import { architectureFault } from "./architecture.ts";

/** What a pod's status means for whoever needs one of its containers. */
export type Standing =
  { is: "running" } | { is: "waiting"; reason?: string } | { is: "lost" | "failed"; error: OmhError };

export const IMAGE_PULL_FAILED = "image_pull_failed";
const PULL_FAULTS = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"];
const START_FAULTS = ["CreateContainerConfigError", "StartError", "RunContainerError"];
/** The kubelet's words for a pod's or a container's own limit. Another attempt would pass it again. */
const OVER_STORAGE_LIMIT = /ephemeral local storage usage exceeds|exceeded its local ephemeral storage limit/;
const TRANSIENT_PULL =
  /timeout|timed out|too many requests|toomanyrequests|QPS|connection reset|\b50[234]\b/i;

function statusIn({ status }: V1Pod, container: string): V1ContainerStatus | undefined {
  const all = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
  return all.find(({ name }) => name === container);
}

export const lostPod = (why: string, evidence?: string): Deferral =>
  new Deferral("sandbox_lost", `its pod ${why}`, { evidence });

export const hasEnded = ({ status }: V1Pod): boolean =>
  status?.phase === "Failed" || status?.phase === "Succeeded";

function outOfStorage(evidence: string): JobFault {
  return new JobFault("failed", "out_of_storage", "its pod was evicted for using more disk than it may", {
    evidence,
    remedy: "Give it more: omh repo set jobs.kubernetes.storage_request <size>",
  });
}

function lossOf(pod: V1Pod): OmhError | undefined {
  const { metadata, status } = pod;
  const disruption = status?.conditions?.find(
    (each) => each.type === "DisruptionTarget" && each.status === "True",
  );
  if (!hasEnded(pod) && !metadata?.deletionTimestamp) return undefined;
  if (status?.message && OVER_STORAGE_LIMIT.test(status.message)) return outOfStorage(status.message);
  if (disruption || status?.reason === "Evicted")
    return lostPod("was evicted", status?.message ?? disruption?.message);
  return metadata?.deletionTimestamp
    ? lostPod("was deleted")
    : lostPod("was ended by its node", status?.message);
}

function pullFailure({ image, state }: V1ContainerStatus): OmhError {
  const [message, evidence] = [`the cluster could not pull ${image}`, state?.waiting?.message];
  if (TRANSIENT_PULL.test(evidence ?? "")) return new Deferral("network_outage", message, { evidence });
  const remedy = "Check that the nodes can reach jobs.kubernetes.registry, and jobs.kubernetes.pull_secrets.";
  return new JobFault("failed", IMAGE_PULL_FAILED, message, { evidence, remedy });
}

export function standingOf(pod: V1Pod, container: string): Standing {
  const loss = lossOf(pod);
  if (loss) return { is: "lost", error: loss };
  const status = statusIn(pod, container);
  if (status?.state?.running) return { is: "running" };
  const { reason = "", message: evidence } = status?.state?.waiting ?? status?.state?.terminated ?? {};
  if (status && PULL_FAULTS.includes(reason)) return { is: "failed", error: pullFailure(status) };
  const unplaced = pod.status?.conditions?.find(
    (each) => each.type === "PodScheduled" && each.status === "False",
  );
  const lastWords = status?.lastState?.terminated?.message;
  const misfit = architectureFault(pod, { scheduler: unplaced?.message, container: lastWords ?? evidence });
  if (misfit) return { is: "failed", error: misfit };
  if (START_FAULTS.includes(reason))
    return {
      is: "failed",
      error: new JobFault("failed", "pod_failed", "its pod could not start", { evidence }),
    };
  if (reason === "CrashLoopBackOff" && lastWords)
    return { is: "waiting", reason: `its pod keeps stopping: ${lastLines(lastWords, 1)}` };
  return { is: "waiting", reason: unplaced && `unschedulable: ${unplaced.message ?? unplaced.reason}` };
}

export function wasKilledForMemory(pod: V1Pod, container: string): boolean {
  const { state, lastState } = statusIn(pod, container) ?? {};
  return [state, lastState].some((each) => each?.terminated?.reason === "OOMKilled");
}

export const OUT_OF_MEMORY = [
  "its pod ran out of memory, so the harness was killed",
  "Give it more: omh repo set jobs.kubernetes.memory_limit <size>",
].join("\n");

/** Why the API server would not take an object, as a reason to wait. It throws if waiting will not help. */
export function reasonToWait(refusal: string): string {
  const quota = /exceeded quota: .*|status unknown for quota.*/s.exec(refusal)?.[0];
  if (quota) return `quota: ${quota.replace(/^exceeded quota: /, "")}`;
  if (/serviceaccount .* not found|Operation cannot be fulfilled|timeout|Internal error/i.test(refusal))
    return `the cluster is not ready for its pod: ${refusal}`;
  throw new OmhError("cluster_refused", "the cluster would not admit its pod", {
    evidence: refusal,
    remedy: "Change [jobs.kubernetes] to fit the namespace's rules, then check with: omh doctor",
  });
}
