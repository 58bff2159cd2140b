import { setTimeout as sleep } from "node:timers/promises";
import { allDone } from "../../core/all-done.ts";
import { ignored } from "../../core/debug.ts";
import type { Session } from "../../core/session.ts";
import { readServedGrant } from "../../gateway/grants.ts";
import { GRANT_FORMAT } from "../../gateway/guest/grant.ts";
import { isLoopback } from "../../gateway/guest/hosts.ts";
import type { Planned } from "../../sandbox/backend.ts";
import { call } from "../../sandbox/call.ts";
import type { Cluster } from "./cluster.ts";
import { podGuest } from "./exec.ts";
import { ensureGateway, type Gateway, isLost, podOf, targetOf } from "./gateway.ts";
import { CONTAINERS } from "./manifests.ts";
import { agentOf, type PodRecord } from "./records.ts";
import { standingOf } from "./status.ts";
import type { PodContext, WatchedCluster } from "./waiting.ts";
import { type Watch, watching } from "./watch.ts";

const RETRY_MS = 2000;

/** Which pod of the gateway's was last given a job's grant, and the grant's text. */
interface Link {
  uid: string;
  grant: string;
}

export const isLocal = (url: string) =>
  isLoopback(new URL(url.includes("://") ? url : `http://${url}`).hostname);

/** The session's grant as it is now, without the ways out that only this machine has. */
function grantText(session: Session): string {
  const grant = readServedGrant(session);
  if (!grant) return "";
  const { httpProxy, httpsProxy, noProxy } = grant.upstream;
  const proxies = Object.entries({ httpProxy, httpsProxy }).filter(([, url]) => url && !isLocal(url));
  return JSON.stringify({
    ...grant,
    format: GRANT_FORMAT,
    keeper: undefined,
    upstream: { ...Object.fromEntries(proxies), noProxy },
  });
}

export async function sendGrant(cluster: Cluster, { name, uid }: Gateway, session: Session): Promise<Link> {
  const text = grantText(session);
  await call(
    podGuest(cluster, targetOf(name)),
    text ? "giveGrant" : "revokeGrant",
    { session: session.id },
    { input: text },
  );
  return { uid, grant: text };
}

/** Gives the gateway a job's grant, and the job's pod the gateway's address. */
export async function link(context: PodContext, sandbox: Planned, record: PodRecord): Promise<Link> {
  const gateway = await ensureGateway(context, sandbox, record.gateway);
  const [made] = await allDone([
    sendGrant(context.cluster, gateway, sandbox.session),
    call(podGuest(context.cluster, agentOf(record)), "linkGateway", { address: gateway.address }),
  ]);
  return made;
}

/** Until the job ends, passes on `omh allow` and new keys, and replaces a gateway that has gone. */
export async function keepLinked(
  context: PodContext,
  sandbox: Planned,
  record: PodRecord,
  first: Link,
): Promise<void> {
  const { cluster, signal } = context;
  let last = first;
  const isStale = (watch: Watch) => {
    const pod = podOf(watch, record.gateway);
    if (!pod || pod.metadata?.uid !== last.uid || isLost(pod)) return true;
    return grantText(sandbox.session) !== last.grant;
  };
  while (!signal.aborted) {
    await watching(cluster, async (watch) => {
      for (;;) {
        await watch.until(record.gateway, () => isStale(watch), signal);
        last = await link({ ...context, watch }, sandbox, record);
      }
    }).catch((error) => {
      ignored(error);
      return sleep(RETRY_MS, undefined, { signal }).catch(ignored);
    });
  }
}

/** Takes a session's keys out of the gateway, and returns its record of requests. */
export async function leaveGateway(
  { cluster, watch }: WatchedCluster,
  name: string,
  session: Session,
): Promise<string> {
  const pod = podOf(watch, name);
  if (!pod || standingOf(pod, CONTAINERS.gateway).is !== "running") return "";
  return call(podGuest(cluster, targetOf(name)), "revokeGrant", { session: session.id });
}
