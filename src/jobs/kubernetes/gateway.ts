import { setTimeout as sleep } from "node:timers/promises";
import { digest } from "../../core/digest.ts";
import { OmhError } from "../../core/errors.ts";
import { withLock } from "../../core/lock.ts";
import { GUEST } from "../../core/paths.ts";
import type { Session } from "../../core/session.ts";
import { AUTHORITY_FILE, GATEWAY, GRANT_FORMAT, type Grant, ROOTS_FILE } from "../../guest/gateway/grant.ts";
import { isLoopback } from "../../guest/gateway/hosts.ts";
import { POD } from "../../guest/pod/places.ts";
import { readGrant } from "../../network/grants.ts";
import { agentLayer, BASE_LAYER } from "../../plan/layers.ts";
import { inGatewayHome } from "../../plan/network.ts";
import type { Sandbox } from "../../session/sandbox/sandbox.ts";
import { Deferral, Unanswered } from "../faults.ts";
import { allowing, type Cluster } from "./cluster.ts";
import { runInPod } from "./exec.ts";
import { publish } from "./images.ts";
import { CONTAINERS, gatewayManifest, LABELS, POD_USER, policyManifests, policyNames } from "./manifests.ts";
import { forgetPod, installationId, otherPods } from "./records.ts";
import { send } from "./send.ts";
import { standingOf } from "./status.ts";
import { admit, awaitContainer, type Errand } from "./waiting.ts";
import { type Watch, watching } from "./watch.ts";

/** Its own jobs may be holding the room that it needs, so they give way. */
const GATEWAY_WAIT_MS = 10 * 60_000;
const RETRY_MS = 2000;

const LOAD = `cd ${GATEWAY.traffic} && mkdir -p in && tar -x -C in && cp -r in/bin/. ${GUEST.bin} && mv in/*.* ${GATEWAY.grants} && rm -r in && : >${POD.gatewayLoaded}`;

export interface Gateway {
  uid: string;
  address: string;
}

/** One for each repository, as on Docker, and for each version of omh's programs. */
export const gatewayNameFor = ({ session, input }: Sandbox): string =>
  `omh-${installationId()}-gateway-${digest(`${session.repo.key} ${input.guestDirectory}`, 8)}`;

const targetOf = (name: string) => ({ pod: name, container: CONTAINERS.gateway });
const podOf = (watch: Watch, name: string) => watch.pods({ [LABELS.name]: name })[0];
const withGatewayLock = <T>(name: string, work: () => Promise<T>) => withLock(name, work);

/** The policies come first, and stay for as long as any job has a record that names the gateway. */
export async function ensurePolicies(cluster: Cluster, name: string): Promise<void> {
  const { namespace, networking } = cluster;
  const make = async () => {
    for (const body of policyManifests({ name, installation: installationId() }))
      await cluster
        .ask("make a NetworkPolicy", () => networking.createNamespacedNetworkPolicy({ namespace, body }))
        .catch(allowing(409));
  };
  await withGatewayLock(name, make);
}

const loaded = new Map<string, string>();

/** On omh's own image: a project's has run the project's code, and the gateway holds keys. */
async function create(errand: Errand, sandbox: Sandbox, name: string): Promise<void> {
  const { cluster, reporter } = errand;
  const { namespace, core } = cluster;
  const layers = [BASE_LAYER, agentLayer(POD_USER, [])];
  const { tag: image } = await publish(sandbox, { root: { kind: "debian" }, layers }, reporter);
  const shape = { name, image, installation: installationId() };
  const body = gatewayManifest(shape, sandbox.input.profile.settings.jobs.kubernetes);
  await admit(errand, () =>
    cluster
      .ask("make the gateway's pod", () => core.createNamespacedPod({ namespace, body }))
      .catch(allowing(409)),
  );
}

async function start(errand: Errand, sandbox: Sandbox, name: string): Promise<Gateway> {
  const { cluster, watch, signal } = errand;
  const ended = podOf(watch, name);
  if (ended && standingOf(ended, CONTAINERS.gateway).is === "lost") {
    await removePod(cluster, name, ended.metadata?.uid);
    await watch.until(() => podOf(watch, name)?.metadata?.uid !== ended.metadata?.uid, signal);
  }
  if (!podOf(watch, name)) await create(errand, sandbox, name);
  const seenBy = Date.now() + 5 * RETRY_MS;
  await watch.until(() => Boolean(podOf(watch, name)) || Date.now() > seenBy, signal);
  const pod = await awaitContainer(errand, CONTAINERS.gateway, () => {
    const found = podOf(watch, name);
    if (found && standingOf(found, CONTAINERS.gateway).is !== "lost") return found;
    throw new Unanswered("the gateway's pod has gone, and is being made again");
  });
  const [uid, address] = [`${pod.metadata?.uid}`, `${pod.status?.podIP}`];
  const inGrants = (file: string) => inGatewayHome(sandbox.session.repo, "grants", file);
  const trust = Object.fromEntries([AUTHORITY_FILE, ROOTS_FILE].map((file) => [file, inGrants(file)]));
  await withGatewayLock(name, async () => {
    if (loaded.get(name) === uid) return;
    await send(cluster, targetOf(name), { bin: sandbox.input.guestDirectory, ...trust }, ["sh", "-c", LOAD]);
    loaded.set(name, uid);
  });
  return { uid, address };
}

export async function ensureGateway(errand: Errand, sandbox: Sandbox, name: string): Promise<Gateway> {
  const patience = AbortSignal.timeout(GATEWAY_WAIT_MS);
  return start({ ...errand, signal: AbortSignal.any([errand.signal, patience]) }, sandbox, name).catch(
    (error) => {
      throw patience.aborted
        ? new Deferral("network_outage", "the cluster found no room for the gateway")
        : error;
    },
  );
}

const isLocal = (url: string) => isLoopback(new URL(url.includes("://") ? url : `http://${url}`).hostname);

export function requireReachable({ routes }: Pick<Grant, "routes">): void {
  const local = routes.find(({ kind, url }) => kind === "provider" && isLocal(url));
  if (!local) return;
  throw new OmhError(
    `the model's address, ${local.url}, is on this machine's loopback, which no pod can reach`,
    {
      remedy: "Give it an address that the cluster can reach, or: omh repo set jobs.runner docker",
    },
  );
}

/** The session's grant as it is now, without the ways out that only this machine has. */
function grantText(session: Session): string {
  const grant = readGrant(session);
  if (!grant) return "";
  const { httpProxy, httpsProxy, noProxy } = grant.upstream;
  const proxies = Object.entries({ httpProxy, httpsProxy }).filter(([, url]) => url && !isLocal(url));
  return JSON.stringify({
    ...grant,
    format: GRANT_FORMAT,
    upstream: { ...Object.fromEntries(proxies), noProxy },
  });
}

export async function sendGrant(cluster: Cluster, name: string, session: Session): Promise<string> {
  const text = grantText(session);
  await runInPod(cluster, targetOf(name), [`${GUEST.bin}/pod`, text ? "grant" : "revoke", session.id], text);
  return text;
}

/** Until the job ends, passes on `omh allow` and new keys, and replaces a gateway that has gone. */
export async function keepLinked(
  errand: Omit<Errand, "watch">,
  sandbox: Sandbox,
  name: string,
  link: (watch: Watch) => Promise<Linked>,
  first: Linked,
): Promise<void> {
  const { cluster, signal } = errand;
  let linked = first;
  const isStale = (watch: Watch) => {
    const pod = podOf(watch, name);
    if (!pod || pod.metadata?.uid !== linked.uid || standingOf(pod, CONTAINERS.gateway).is === "lost")
      return true;
    return grantText(sandbox.session) !== linked.grant;
  };
  while (!signal.aborted) {
    await watching(cluster, async (watch) => {
      for (;;) {
        await watch.until(() => isStale(watch), signal);
        linked = await link(watch);
      }
    }).catch(() => sleep(RETRY_MS, undefined, { signal }).catch(() => {}));
  }
}

export interface Linked extends Gateway {
  grant: string;
}

/** Takes a session's keys out of the gateway, and returns its record of requests. */
export async function leaveGateway(
  { cluster, watch }: Pick<Errand, "cluster" | "watch">,
  name: string,
  session: Session,
): Promise<string> {
  const pod = podOf(watch, name);
  if (!pod || standingOf(pod, CONTAINERS.gateway).is !== "running") return "";
  const script = `[ ! -e ${POD.gatewayLoaded} ] || ${GUEST.bin}/pod revoke "$1"`;
  return runInPod(cluster, targetOf(name), ["sh", "-c", script, "revoke", session.id]);
}

async function removePod(cluster: Cluster, name: string, uid?: string): Promise<void> {
  const { namespace, core } = cluster;
  const body = { gracePeriodSeconds: 0, ...(uid && { preconditions: { uid } }) };
  await cluster
    .ask("delete the gateway's pod", () => core.deleteNamespacedPod({ namespace, name, body }))
    .catch(allowing(404))
    .catch(allowing(409));
}

/** Removes a job's record. The gateway and its policies go with the last that names them. */
export function releaseGateway(cluster: Cluster, name: string, id: string): Promise<void> {
  const { namespace, networking } = cluster;
  const isInUse = () => otherPods(id).some(({ gateway }) => gateway === name);
  return withGatewayLock(name, async () => {
    if (!isInUse()) {
      await removePod(cluster, name);
      for (const policy of policyNames(name))
        await cluster
          .ask("delete a NetworkPolicy", () =>
            networking.deleteNamespacedNetworkPolicy({ namespace, name: policy }),
          )
          .catch(allowing(404));
    }
    forgetPod(id);
  });
}
