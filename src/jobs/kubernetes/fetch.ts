import { PassThrough } from "node:stream";
import { LIMITS, unpackUntrusted } from "../../access/unpack.ts";
import { ignored } from "../../core/debug.ts";
import { OmhError } from "../../core/errors.ts";
import { flushFileSystems } from "../../core/flush.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Mount } from "../../core/sandbox.ts";
import { finish } from "../../engine/exec.ts";
import { listed } from "../../git/raw.ts";
import { POD } from "../../guest/pod/places.ts";
import { inHome, omhHome } from "../../home/layout.ts";
import { call } from "../../sandbox/call.ts";
import { applyChanges } from "./apply.ts";
import type { Cluster } from "./cluster.ts";
import { podGuest, stepFailure, type Target } from "./exec.ts";
import { readSent } from "./records.ts";
import { rootsOf } from "./roots.ts";
import { withDock } from "./send.ts";

const tooLarge = ({ place }: Cluster, { pod, container }: Target) =>
  new OmhError("limit_exceeded", `the work in ${pod} is too large to fetch`, {
    evidence: `omh fetches at most ${LIMITS.bytes / 1024 ** 3} GiB and ${LIMITS.entries} files`,
    remedy: `Delete or ignore what you do not need: kubectl exec -it -n ${place.namespace} ${pod} -c ${container} -- bash`,
  });

async function unpackChanges(cluster: Cluster, target: Target, dock: string): Promise<void> {
  const exec = await call(podGuest(cluster, target), "packChanges", {
    bytes: LIMITS.bytes,
    entries: LIMITS.entries,
  });
  const ending = finish({ ...exec, stdout: new PassThrough().end() });
  ending.catch(ignored);
  const failure = await unpackUntrusted(exec.stdout, dock).then(
    () => undefined,
    (error: Error) => error,
  );
  if (failure instanceof OmhError) {
    exec.close();
    throw tooLarge(cluster, target);
  }
  const { code, stderr } = await ending;
  if (code === POD.tooLarge) throw tooLarge(cluster, target);
  if (code !== 0) throw stepFailure(target, code, stderr);
  if (failure) throw failure;
}

/** Brings back what has changed in a pod. Nothing is touched here until all of it has arrived. */
export function fetchChanges(
  cluster: Cluster,
  target: Target,
  id: string,
  mounts: Mount[],
  reporter: Reporter,
): Promise<void> {
  return withDock(async (dock) => {
    await unpackChanges(cluster, target, dock);
    const aside = inHome.keptEdits(`${id}-${new Date().toISOString().replace(/\D/g, "")}`);
    const moved = applyChanges(dock, rootsOf(mounts), readSent(id), aside);
    // The pod, which has the only other copy, is about to be deleted.
    await flushFileSystems([omhHome()]);
    if (moved.length > 0)
      reporter.warn(
        `these were changed both here and in the pod. The session has the pod's, and yours are in ${aside}:\n${listed(moved)}`,
      );
  });
}
