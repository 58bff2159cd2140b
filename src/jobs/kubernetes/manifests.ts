import type { V1Container, V1Job, V1Pod, V1PodSpec, V1Toleration } from "@kubernetes/client-node";
import { GUEST } from "../../core/paths.ts";
import type { Limits, Mount, User } from "../../core/sandbox.ts";
import { GATEWAY } from "../../gateway/guest/grant.ts";
import { POD } from "../../guest/pod/places.ts";
import type { KubernetesSettings } from "../../profile/job-settings.ts";
import { affinityFor } from "./architecture.ts";

/** The same whoever runs omh, because no file is shared with the host. */
export const POD_USER: User = { uid: 1000, gid: 1000 };

export const LABELS = {
  installation: "omh/installation",
  kind: "omh/kind",
  /** The name of the Job or the gateway. */
  name: "omh/name",
  gateway: "omh/gateway",
  network: "omh/network",
} as const;

export const CONTAINERS = { load: "load", agent: "agent", gateway: "gateway" } as const;

/** The Job controller deletes a pod, and the work in it, once it has restarted this often. */
const MOST_RESTARTS = 1000;
const GATEWAY_RESOURCES = { requests: { cpu: "50m", memory: "64Mi" }, limits: { cpu: "1", memory: "1Gi" } };
/** Puts the end of a failed container's output in its status, since omh has no right to read logs. */
const LAST_WORDS = "FallbackToLogsOnError";

type Labels = Record<string, string>;

/** Kubernetes expands `$(NAME)` in commands and variables. */
const literal = (text: string) => text.replaceAll("$", "$$$$");

/** `key[=value][:effect]`, as kubectl spells a taint. */
export function tolerationOf(taint: string): V1Toleration {
  const [pair = "", effect] = taint.split(":");
  const [key, value] = pair.split("=");
  return { key, value, effect, operator: value === undefined ? "Exists" : "Equal" };
}

export const CONFINED = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };
export const UNPRIVILEGED = {
  runAsNonRoot: true,
  runAsUser: POD_USER.uid,
  runAsGroup: POD_USER.gid,
  seccompProfile: { type: "RuntimeDefault" },
};

function restricted(settings: KubernetesSettings, architecture: string): Omit<V1PodSpec, "containers"> {
  return {
    affinity: affinityFor(architecture),
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    securityContext: UNPRIVILEGED,
    terminationGracePeriodSeconds: 5,
    nodeSelector: settings.node_selector,
    tolerations: settings.tolerations.map(tolerationOf),
    imagePullSecrets: settings.pull_secrets.map((name) => ({ name })),
  };
}

const UNITS = "KMGT";
function amountOf(quantity: string): number {
  const [, count, unit = "", binary] = /^([\d.]+)([mKMGT]?)(i?)$/.exec(quantity) ?? [];
  if (unit === "m") return Number(count) / 1000;
  return Number(count) * (binary ? 1024 : 1000) ** (unit ? UNITS.indexOf(unit) + 1 : 0);
}

/** A limit below its request would make the pod invalid, so the request gives way. */
function resourcesOf(
  settings: KubernetesSettings,
  { cpus, memoryBytes }: Limits,
  storage?: string,
): V1Container["resources"] {
  const cpu = settings.cpu_limit ?? cpus?.toString();
  const memory = settings.memory_limit ?? memoryBytes?.toString();
  const within = (request: string, limit = request) =>
    amountOf(request) > amountOf(limit) ? limit : request;
  const given = (pair: Record<string, string | undefined>) =>
    Object.fromEntries(
      Object.entries(pair).flatMap(([name, value]) => (value ? [[name, value.replace(/K$/, "k")]] : [])),
    );
  return {
    requests: given({
      cpu: within(settings.cpu_request, cpu),
      memory: within(settings.memory_request, memory),
      // It has no limit, since a pod that passes one is evicted with its work.
      "ephemeral-storage": storage,
    }),
    limits: given({ cpu, memory }),
  };
}

/** Waits for a file that omh makes, and gives up at once when its pod is deleted. */
const awaiting = (file: string, then: string) => [
  "sh",
  "-c",
  `trap 'exit 1' TERM; until [ -e ${file} ]; do sleep 0.05; done; ${then}`,
];

export interface JobShape {
  name: string;
  installation: string;
  gateway: string;
  isOpen: boolean;
  image: string;
  architecture: string;
  runtime?: string | undefined;
  hostname: string;
  command: string[];
  env: Record<string, string>;
  mounts: Mount[];
  limits: Limits;
}

/** Each of the plan's mounts is a numbered entry in one volume, which the first container waits to have filled. */
export function jobManifest(shape: JobShape, settings: KubernetesSettings): V1Job {
  const { name, image, mounts, limits } = shape;
  const labels = {
    [LABELS.installation]: shape.installation,
    [LABELS.kind]: "job",
    [LABELS.name]: name,
    [LABELS.gateway]: shape.gateway,
    [LABELS.network]: shape.isOpen ? "open" : "closed",
  };
  const common = { image, securityContext: CONFINED };
  const planned = mounts.map((mount, index) => ({
    ...{ name: "files", subPath: `${index}`, mountPath: mount.target },
    readOnly: mount.kind === "bind" && Boolean(mount.readOnly),
  }));
  const load = {
    ...common,
    name: CONTAINERS.load,
    resources: resourcesOf(settings, limits),
    terminationMessagePolicy: LAST_WORDS,
    command: awaiting(`${POD.files}/loaded`, "exit 0"),
    volumeMounts: [{ name: "files", mountPath: POD.files }],
  };
  const agent = {
    ...common,
    name: CONTAINERS.agent,
    resources: resourcesOf(settings, limits, settings.storage_request),
    command: shape.command.map(literal),
    env: Object.entries(shape.env).map(([key, value]) => ({ name: key, value: literal(value) })),
    volumeMounts: [
      ...planned.sort((a, b) => a.mountPath.length - b.mountPath.length),
      { name: "files", subPath: "state", mountPath: POD.state },
      { name: "shm", mountPath: "/dev/shm" },
    ],
  };
  const spec: V1PodSpec = {
    ...restricted(settings, shape.architecture),
    // A container that is killed for its memory comes back to the same files, so the work can still be fetched.
    restartPolicy: "OnFailure",
    hostname: shape.hostname,
    runtimeClassName: settings.runtime_class ?? shape.runtime,
    initContainers: [load],
    containers: [agent],
    volumes: [
      { name: "files", emptyDir: {} },
      { name: "shm", emptyDir: { medium: "Memory", sizeLimit: limits.shmBytes?.toString() } },
    ],
  };
  const annotations = { "cluster-autoscaler.kubernetes.io/safe-to-evict": "false" };
  return {
    metadata: { name, labels },
    spec: { backoffLimit: MOST_RESTARTS, template: { metadata: { labels, annotations }, spec } },
  };
}

export interface GatewayShape {
  name: string;
  installation: string;
}

const gatewayLabels = ({ name, installation }: GatewayShape): Labels => ({
  [LABELS.installation]: installation,
  [LABELS.kind]: "gateway",
  [LABELS.name]: name,
});

/** Its keys are in memory only: they are in no Secret, and on no node's disk. */
export function gatewayManifest(
  shape: GatewayShape & { image: string; architecture: string },
  settings: KubernetesSettings,
): V1Pod {
  const folders = [GUEST.bin, GATEWAY.grants, GATEWAY.traffic, GATEWAY.volume];
  const gateway = {
    name: CONTAINERS.gateway,
    image: shape.image,
    command: awaiting(POD.gatewayLoaded, `exec /usr/bin/node ${GUEST.bin}/pod-gateway.mjs`),
    securityContext: { ...CONFINED, readOnlyRootFilesystem: true },
    resources: GATEWAY_RESOURCES,
    terminationMessagePolicy: LAST_WORDS,
    volumeMounts: folders.map((mountPath, index) => ({ name: `memory-${index}`, mountPath })),
  };
  const volumes = gateway.volumeMounts.map(({ name }) => ({ name, emptyDir: { medium: "Memory" } }));
  return {
    metadata: { name: shape.name, labels: gatewayLabels(shape) },
    spec: { ...restricted(settings, shape.architecture), containers: [gateway], volumes },
  };
}

export const policyNames = (gateway: string): string[] => [`${gateway}-jobs`, gateway];

/** The gateway admits its jobs on every port, so only their own policy can be what closes the canary's. */
export function policyManifests(shape: GatewayShape): object[] {
  const labels = gatewayLabels(shape);
  const [ofJobs, ofGateway] = policyNames(shape.name);
  const gateway = { matchLabels: { [LABELS.name]: shape.name } };
  const jobs = { matchLabels: { [LABELS.gateway]: shape.name } };
  return [
    {
      metadata: { name: ofJobs, labels },
      spec: {
        podSelector: { matchLabels: { ...jobs.matchLabels, [LABELS.network]: "closed" } },
        policyTypes: ["Ingress", "Egress"],
        egress: [{ to: [{ podSelector: gateway }], ports: [{ protocol: "TCP", port: POD.gatewayPort }] }],
      },
    },
    {
      metadata: { name: ofGateway, labels },
      spec: { podSelector: gateway, policyTypes: ["Ingress"], ingress: [{ from: [{ podSelector: jobs }] }] },
    },
  ];
}
