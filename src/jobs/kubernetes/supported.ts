import { OmhError } from "../../core/errors.ts";
import type { Planned } from "../../sandbox/backend.ts";
import { registryOf } from "./images.ts";
import { isLocal } from "./link.ts";

/** Refuses a sandbox that works on Docker and could not, or not safely, in a pod. */
export function requireSupported({ input: { profile, network } }: Planned): void {
  const orDocker = "or run this repository's jobs here: omh repo set jobs.runner docker";
  registryOf(profile.settings);
  const local = network.grant.routes.find(({ kind, url }) => kind === "provider" && isLocal(url));
  if (local)
    throw new OmhError(
      "unsupported",
      `the model's address, ${local.url}, is on this machine's loopback, which no pod can reach`,
      {
        remedy: `Give it an address that the cluster can reach, ${orDocker}`,
      },
    );
  if (profile.settings.services.length > 0)
    throw new OmhError("unsupported", "the Kubernetes runner does not start `services`", {
      remedy: `Unset them, ${orDocker}`,
    });
}
