import { existsSync } from "node:fs";
import { join } from "node:path";
import { makeDirectory, readText } from "../core/files.ts";
import { inspectContainer, removeContainer } from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { repoLabels } from "../engine/labels.ts";
import { hashNameOf } from "../git/objects.ts";
import { resolveStart } from "../git/start.ts";
import type { PlanInput } from "../sandbox/plan/input.ts";
import { GRAPH_PROGRAM, startGraphContainer } from "./container.ts";
import { baseIndexOf, GUEST_GRAPH, indexOf } from "./plan/places.ts";

/**
 * Indexes trunk for later sessions to start from, in a container that has the repository's objects and no
 * agent, and that goes when it is done. A repository whose sessions never index is left alone.
 */
export async function indexBase(engine: Engine, input: PlanInput): Promise<void> {
  const { repo } = input.session;
  if (!input.profile.features.includes("codegraph") || !existsSync(join(indexOf(input.session), "map")))
    return;
  const [folder, name] = [baseIndexOf(repo), `omh-${repo.key}-graph`];
  const { commit } = await resolveStart(repo, { dryRun: true });
  if (readText(join(folder, "commit"))?.trim() === commit) return;
  const earlier = await inspectContainer(engine, name);
  if (earlier?.running) return;
  if (earlier) await removeContainer(engine, earlier.id);
  makeDirectory(folder);
  await startGraphContainer(engine, input, {
    name,
    labels: repoLabels(repo),
    command: [GRAPH_PROGRAM, "index-base", commit, hashNameOf(commit)],
    mounts: [
      { kind: "bind", source: join(repo.commonDir, "objects"), target: "/omh/objects", readOnly: true },
      { kind: "bind", source: folder, target: GUEST_GRAPH.base },
    ],
  });
}
