import type { KubernetesSettings } from "../../profile/job-settings.ts";
import { CONFINED, POD_USER, UNPRIVILEGED } from "./manifests.ts";

const NAME = "omh-daemon";
const RBAC = "rbac.authorization.k8s.io";
const HOME = "/home/omh";

/** Every request that the runner makes, and no other. A WebSocket's exec needs `get` before 1.35, and `create` too after. */
const RULES = [
  { apiGroups: ["batch"], resources: ["jobs"], verbs: ["create", "get", "delete"] },
  { apiGroups: [""], resources: ["pods"], verbs: ["create", "list", "watch", "delete"] },
  { apiGroups: [""], resources: ["pods/exec"], verbs: ["create", "get"] },
  { apiGroups: [""], resources: ["events"], verbs: ["list", "watch"] },
  { apiGroups: ["networking.k8s.io"], resources: ["networkpolicies"], verbs: ["create", "delete"] },
];

function deploymentSpec(image: string, { pull_secrets }: KubernetesSettings): object {
  const labels = { "app.kubernetes.io/name": NAME };
  const daemon = {
    name: "daemon",
    image,
    command: ["omh", "daemon", "run"],
    workingDir: HOME,
    env: [{ name: "HOME", value: HOME }],
    envFrom: [{ secretRef: { name: NAME } }],
    securityContext: CONFINED,
    resources: { requests: { cpu: "250m", memory: "256Mi" }, limits: { cpu: "2", memory: "2Gi" } },
    volumeMounts: [{ name: "home", mountPath: HOME }],
  };
  const spec = {
    serviceAccountName: NAME,
    // Otherwise Node is the first process, and nothing reaps what git leaves behind.
    shareProcessNamespace: true,
    securityContext: { ...UNPRIVILEGED, fsGroup: POD_USER.gid, fsGroupChangePolicy: "OnRootMismatch" },
    imagePullSecrets: pull_secrets.map((name) => ({ name })),
    containers: [daemon],
    volumes: [{ name: "home", persistentVolumeClaim: { claimName: NAME } }],
  };
  // A home has one daemon.
  return {
    replicas: 1,
    strategy: { type: "Recreate" },
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec },
  };
}

/** The namespace and the least rights that the runner needs, and with an image, a daemon that runs there. */
export function daemonManifests(settings: KubernetesSettings, image: string | undefined): object[] {
  const { namespace } = settings;
  const metadata = { name: NAME, namespace };
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  const rights = [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace, labels } },
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    { apiVersion: `${RBAC}/v1`, kind: "Role", metadata, rules: RULES },
    {
      ...{ apiVersion: `${RBAC}/v1`, kind: "RoleBinding", metadata },
      roleRef: { apiGroup: RBAC, kind: "Role", name: NAME },
      subjects: [{ kind: "ServiceAccount", ...metadata }],
    },
  ];
  if (!image) return rights;
  const disk = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "50Gi" } } };
  return [
    ...rights,
    { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: disk },
    { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: deploymentSpec(image, settings) },
  ];
}
