import { setTimeout as sleep } from "node:timers/promises";
import type { V1Job, V1Pod } from "@kubernetes/client-node";
import type { Reporter } from "../../core/reporter.ts";
import { JobFault } from "../faults.ts";
import { type Cluster, isStatus } from "./cluster.ts";
import { doubtImage } from "./images.ts";
import { hasEnded, IMAGE_PULL_FAILED, reasonToWait, standingOf } from "./status.ts";
import type { Watch } from "./watch.ts";

const ADMIT_AGAIN_MS = 2000;
const MAKE_AGAIN_MS = 120_000;

export interface WatchedCluster {
  cluster: Cluster;
  watch: Watch;
}

/** What every step towards a running pod needs. */
export interface PodContext extends WatchedCluster {
  /** The title of a `progress` is the job's reason for waiting. */
  reporter: Reporter;
  signal: AbortSignal;
}

/** Makes an object as soon as the namespace's quota has room for it. */
export async function admit<T>({ reporter, signal }: PodContext, create: () => Promise<T>): Promise<T> {
  const attempt = async () => {
    signal.throwIfAborted();
    try {
      return { made: await create() };
    } catch (error) {
      const isAdmission = isStatus(error, 403) && !/cannot \w+ resource/.test(error.words);
      if (isAdmission) return reasonToWait(error.words);
      throw error;
    }
  };
  let outcome = await attempt();
  while (typeof outcome === "string") {
    const reason = outcome;
    outcome = await reporter.progress(reason, async () => {
      for (;;) {
        await sleep(ADMIT_AGAIN_MS, undefined, { signal });
        const next = await attempt();
        if (next !== reason) return next;
      }
    });
  }
  return outcome.made;
}

/** Until it has an answer, `look` gives the reason for waiting, which may be empty. */
async function awaitAnswer<T extends object>(
  { watch, reporter, signal }: PodContext,
  name: string,
  look: () => T | string,
): Promise<T> {
  let seen = look();
  while (typeof seen === "string") {
    const reason = seen;
    const change = () => watch.until(name, () => [look()].find((now) => now !== reason), signal);
    seen = await (reason ? reporter.progress(reason, change) : change());
  }
  return seen;
}

/**
 * Makes a Job, or finds it made, and returns its pod. The cluster retries a refused pod ever more rarely, so newer
 * Jobs would take all the room that a quota frees. Hence those of one `line` are made one at a time.
 */
export function admitJob(context: PodContext, line: string, name: string, job: V1Job): Promise<V1Pod> {
  const { cluster, watch } = context;
  return watch.inLine(line, name, async (head) => {
    let reason = "";
    await awaitAnswer(context, name, () => {
      // An earlier daemon's Job may hold the room that the head of the line is waiting for.
      if (head() === name || !watch.pods(name).every(hasEnded)) return job;
      if (watch.refusalOf(head())) reason = "quota: earlier jobs are waiting for room";
      return reason;
    });
    // Jobs are not watched, and one that somebody has deleted would hold the line for ever.
    for (;;) {
      const made = await admit(context, () => cluster.create("jobs", job));
      const uid = (made ?? (await cluster.read("jobs", name))).metadata?.uid;
      const deadline = performance.now() + MAKE_AGAIN_MS;
      const { pod } = await awaitAnswer(context, name, () => {
        const pod = watch.pods(name).find(({ metadata }) => metadata?.ownerReferences?.[0]?.uid === uid);
        if (pod || performance.now() > deadline) return { pod };
        const refusal = watch.refusalOf(name);
        return refusal?.involvedObject.uid === uid ? reasonToWait(`${refusal?.message}`) : "";
      });
      if (pod) return pod;
    }
  });
}

interface Wanted {
  /** The Job or the gateway. */
  name: string;
  container: string;
  find(): V1Pod;
  /** Whether a pod will do although its container is not running yet. */
  isEnough?: ((pod: V1Pod) => boolean) | undefined;
}

export function awaitContainer(
  context: PodContext,
  { name, container, find, isEnough }: Wanted,
): Promise<V1Pod> {
  return awaitAnswer(context, name, () => {
    const pod = find();
    const standing = standingOf(pod, container);
    if (standing.is === "waiting") return isEnough?.(pod) ? pod : (standing.reason ?? "");
    if (standing.is === "running") return pod;
    if (standing.error instanceof JobFault && standing.error.code === IMAGE_PULL_FAILED)
      doubtImage(`${pod.spec?.containers[0]?.image}`);
    throw standing.error;
  });
}
