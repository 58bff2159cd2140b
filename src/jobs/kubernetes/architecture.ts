import type { V1Affinity, V1Pod } from "@kubernetes/client-node";
import type { KubernetesSettings } from "../../profile/job-settings.ts";
import { JobFault } from "../faults.ts";

// An image runs only on the kind of processor that the engine built it for, and a Mac's is seldom a cluster's.

const NODE_LABEL = "kubernetes.io/arch";
const NOT_SELECTED = /didn't match Pod's node affinity/;
/** The scheduler's reasons that hold however long a pod waits. Kubernetes' own taints pass. */
const LASTING = [NOT_SELECTED, /untolerated taint(?! \{node\.kubernetes\.io\/)/];
const BUILD_ELSEWHERE =
  "Run omh with an engine that has the nodes' processor: kubectl get nodes -L kubernetes.io/arch";

const misfit = (message: string, evidence: string | undefined, remedy = BUILD_ELSEWHERE) =>
  new JobFault("failed", "wrong_architecture", message, { evidence, remedy });

/** It is no `nodeSelector`, so that a pod's own spec tells omh's demand from the user's. */
export function affinityFor(architecture: string): V1Affinity {
  const matchExpressions = [{ key: NODE_LABEL, operator: "In", values: [architecture] }];
  return {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    },
  };
}

function architectureOf({ spec }: V1Pod): string | undefined {
  const [term] =
    spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  return term?.matchExpressions?.find(({ key }) => key === NODE_LABEL)?.values?.[0];
}

export function requireSelectable(architecture: string, { node_selector }: KubernetesSettings): void {
  const selected = node_selector[NODE_LABEL] ?? architecture;
  if (selected === architecture) return;
  throw misfit(
    `its image is for ${architecture}, and jobs.kubernetes.node_selector asks for ${selected}`,
    undefined,
  );
}

/** The scheduler says "0/3 nodes are available: 1 node(s) had ..., 2 node(s) didn't .... preemption: ...". */
function selectsNoNode(said: string): boolean {
  const [ofNodes = ""] = said.split(/ no new claims| preemption: /);
  const reasons = ofNodes.split(/, (?=\d)/);
  return NOT_SELECTED.test(ofNodes) && reasons.every((reason) => LASTING.some((kind) => kind.test(reason)));
}

/** Why a pod that is not running never will, if its processor is the reason. */
export function architectureFault(
  pod: V1Pod,
  said: { scheduler: string | undefined; container: string | undefined },
): JobFault | undefined {
  const architecture = architectureOf(pod);
  if (said.container?.includes("exec format error"))
    return misfit(`its node cannot run the programs in ${pod.spec?.containers[0]?.image}`, said.container);
  // Whoever selects nodes may have an autoscaler that makes them on demand.
  const selectsMore = Object.keys(pod.spec?.nodeSelector ?? {}).length > 0;
  if (!architecture || selectsMore || !selectsNoNode(said.scheduler ?? "")) return undefined;
  const wait = `If an autoscaler adds such nodes, set node_selector = { "${NODE_LABEL}" = "${architecture}" } in [jobs.kubernetes].`;
  return misfit(
    `its image is for ${architecture}, and no node that it may use is`,
    said.scheduler,
    `${BUILD_ELSEWHERE}\n${wait}`,
  );
}
