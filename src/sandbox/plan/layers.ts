import type { Layer, Mount, User } from "../../core/sandbox.ts";

export const BASE_LAYER: Layer = { name: "base", kind: "base", context: "base" };

/** The last layer, so that everything under it is shared between users. */
export function agentLayer({ uid, gid }: User, mounts: Mount[]): Layer {
  const volumes = mounts
    .flatMap((mount) => (mount.kind === "volume" ? mount.target : []))
    .sort()
    .join(" ");
  return {
    name: "sandbox",
    kind: "sandbox",
    context: "agent",
    args: { AGENT_UID: `${uid}`, AGENT_GID: `${gid}`, VOLUMES: volumes },
    labels: { "omh.user": `${uid}:${gid}`, "omh.volumes": volumes },
  };
}
