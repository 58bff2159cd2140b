import type { Repo } from "../../core/session.ts";
import type { Backend } from "../../sandbox/backend.ts";
import { dockerBackend } from "../../sandbox/docker/backend.ts";
import { engineFor } from "../../session/state.ts";
import { Cluster } from "./cluster.ts";
import { connectToPod } from "./exec.ts";
import { POD_USER } from "./manifests.ts";
import { openPod, type PodRequest } from "./pod.ts";
import { agentOf, type PodRecord } from "./records.ts";

const openings = new Map<string, Promise<unknown>>();

/** A pod is removed only once nothing more is being made for it. */
export const whenOpened = async (id: string): Promise<unknown> => openings.get(id);

/** The first connection makes the pod from the files as they are then, and `removePod` takes it away. */
const atFirstConnection = async () => {};

/** A pod as the place where a sandbox runs. This machine's engine only builds its image. */
export async function podBackend(repo: Repo, request: PodRequest): Promise<Backend> {
  const { engine, guestDirectory, ensureImage, discard } = dockerBackend(await engineFor(repo));
  let opening: Promise<PodRecord> | undefined;
  return {
    engine,
    guestDirectory,
    ensureImage,
    discard,
    user: POD_USER,
    isRemote: true,
    inspect: async () => ({ found: { state: "on demand" }, connect: async () => undefined, close() {} }),
    create: atFirstConnection,
    start: atFirstConnection,
    unpause: atFirstConnection,
    refresh: atFirstConnection,
    remove: atFirstConnection,
    grantNetwork: async () => atFirstConnection,
    async connect(planned) {
      if (!opening) {
        opening = openPod(planned, request);
        openings.set(
          request.id,
          Promise.allSettled([opening]).then(() => openings.delete(request.id)),
        );
      }
      const record = await opening;
      return connectToPod(new Cluster(record.place), agentOf(record), planned.session);
    },
  };
}
