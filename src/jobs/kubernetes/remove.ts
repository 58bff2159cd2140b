import { OmhError } from "../../core/errors.ts";
import { writeAtomic } from "../../core/files.ts";
import type { Reporter } from "../../core/reporter.ts";
import { closeGateway } from "../../gateway/gateway.ts";
import { trafficFile } from "../../gateway/traffic.ts";
import { withLock } from "../../home/lock.ts";
import { call } from "../../sandbox/call.ts";
import { readRecord, updateRecord } from "../../session/records.ts";
import { engineFor, sandboxState } from "../../session/state.ts";
import { Unanswered } from "../faults.ts";
import { whenOpened } from "./backend.ts";
import { Cluster } from "./cluster.ts";
import { podGuest } from "./exec.ts";
import { fetchChanges } from "./fetch.ts";
import { releaseGateway } from "./gateway.ts";
import { leaveGateway } from "./link.ts";
import { CONTAINERS } from "./manifests.ts";
import { loadedPod } from "./pod.ts";
import { agentOf, hasSession, type PodRecord, readPod, updatePod } from "./records.ts";
import { hasEnded, lostPod, standingOf } from "./status.ts";
import type { WatchedCluster } from "./waiting.ts";
import { type Watch, watching } from "./watch.ts";

const PATIENCE_MS = 60_000;

const withPodLock = <T>(id: string, work: () => Promise<T>): Promise<T> => withLock(`pod-${id}`, work);

function waitFor<T>(
  watch: Watch,
  { name }: PodRecord,
  what: string,
  look: () => T | undefined | false,
): Promise<T> {
  const patience = AbortSignal.timeout(PATIENCE_MS);
  return watch.until(name, look, patience).catch((error) => {
    throw patience.aborted ? new Unanswered(`the cluster has taken over a minute to ${what}`) : error;
  });
}

/** Whether the pod is there to be asked. One whose container is restarting is waited for. */
async function isThere(watch: Watch, record: PodRecord): Promise<boolean> {
  const standing = () => {
    const pod = loadedPod(watch, record);
    const is = pod ? standingOf(pod, CONTAINERS.agent).is : "lost";
    return is !== "waiting" && is;
  };
  return (await waitFor(watch, record, "restart the pod that has the work", standing)) === "running";
}

/** Copies finished work to the session's folders on the host. The pod keeps its own. */
export function bringHome(id: string, reporter: Reporter): Promise<void> {
  return withPodLock(id, async () => {
    const record = readPod(id);
    if (!record) throw lostPod("was stopped");
    if (!hasSession(record))
      throw new OmhError(
        "session_not_found",
        `${record.session.id} was removed while its job ran, so the work has nowhere to go`,
      );
    const cluster = new Cluster(record.place);
    if (!(await watching(cluster, (watch) => isThere(watch, record))))
      throw lostPod("went before its work was fetched");
    await fetchChanges(cluster, agentOf(record), id, record.mounts, reporter);
    updatePod(id, { isHeld: true });
  });
}

/** Fetches whatever a pod that did not finish has done. */
async function salvage(cluster: Cluster, id: string, record: PodRecord, reporter: Reporter): Promise<void> {
  if (!(await watching(cluster, (watch) => isThere(watch, record)))) return;
  await call(podGuest(cluster, agentOf(record)), "endPrograms", {});
  await fetchChanges(cluster, agentOf(record), id, record.mounts, reporter);
  updatePod(id, { isHeld: true, wasCutShort: true });
}

async function handBack(id: string, record: PodRecord): Promise<void> {
  const { session } = record;
  const away = readRecord(session)?.away;
  // A session that is not marked may be running here by now, with a grant of its own.
  const isOurs = away ? away === id : hasSession(record) && (await sandboxState(session)).state === "stopped";
  if (!isOurs) return;
  await closeGateway(await engineFor(session.repo), session, "stopped");
  updateRecord(session, { away: undefined });
}

async function removeFromEngine(lookout: WatchedCluster, id: string, record: PodRecord): Promise<void> {
  const { cluster, watch } = lookout;
  const { name, session, gateway } = record;
  await cluster.delete("jobs", name, { propagationPolicy: "Background" });
  // The gateway knows a session by its id, which another job may have by now.
  if (!readRecord(session)?.away) {
    const traffic = await leaveGateway(lookout, gateway, session);
    if (traffic && hasSession(record)) writeAtomic(trafficFile(session), traffic);
  }
  // Its policy must outlive its processes.
  await waitFor(watch, record, "stop a pod", () => watch.pods(name).every(hasEnded));
  await releaseGateway(lookout, gateway, id);
}

/** Removes all that the cluster has for a job, but only once the host holds its work. */
export async function removePod(id: string, reporter: Reporter): Promise<void> {
  await whenOpened(id);
  if (!readPod(id)) return;
  await withPodLock(id, async () => {
    const record = readPod(id);
    if (!record) return;
    // Unset until the agent's container has run, and so could have done any work.
    if (record.isHeld === false && hasSession(record))
      await salvage(new Cluster(record.place), id, record, reporter);
    await handBack(id, record);
    const cluster = new Cluster(record.place);
    await watching(cluster, (watch) => removeFromEngine({ cluster, watch }, id, record));
  });
}
