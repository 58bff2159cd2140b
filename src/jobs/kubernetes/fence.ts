import { POD } from "../../guest/pod/places.ts";
import { call } from "../../sandbox/call.ts";
import { JobFault } from "../faults.ts";
import type { Cluster } from "./cluster.ts";
import { podGuest, type Target } from "./exec.ts";

/** Has the job's own pod prove its policy before anything runs there, since a policy may also take a moment to apply. */
export async function requireFenced(
  cluster: Cluster,
  target: Target,
  gateway: string,
  isClosed: boolean,
): Promise<void> {
  const verdict = await call(podGuest(cluster, target), "probeFence", { gateway, isClosed });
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
  throw new JobFault("blocked", "gateway_unreachable", `its pod cannot reach the gateway's, at ${gateway}`, {
    remedy: `Allow port ${POD.gatewayPort} between pods of the namespace ${cluster.place.namespace}.`,
  });
}
