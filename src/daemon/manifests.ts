import type { Repo } from "../core/session.ts";
import { daemonManifests } from "../jobs/kubernetes/daemon-manifests.ts";
import { loadSettings } from "../profile/profile.ts";

export interface ManifestOptions {
  image?: string;
  /** For a daemon that runs outside the cluster. */
  rightsOnly?: true;
}

export function manifestsFor(repo: Repo | undefined, { image, rightsOnly }: ManifestOptions): object[] {
  const { kubernetes } = loadSettings(repo).jobs;
  return daemonManifests(
    kubernetes,
    rightsOnly ? undefined : (image ?? `${kubernetes.registry ?? "omh"}/daemon`),
  );
}
