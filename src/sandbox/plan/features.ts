import { GUEST } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox.ts";
import { baseIndexOf, GRAPH_LAYER, GUEST_GRAPH, indexOf } from "../../graph/plan/places.ts";
import { GUEST_FACTS, GUEST_NOTES, notesOf } from "../../memory/store/places.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";
import { may } from "./purpose.ts";

/** A sandbox that may not use the graph keeps its layer, since all the layers above would otherwise be built again. */
export function graphLayerPart({ profile, purpose }: PlanInput): PlanPart {
  const isOn = may(purpose, "features")
    ? profile.features.includes("codegraph")
    : profile.settings.omh.codegraph;
  return { layers: isOn ? [GRAPH_LAYER] : [] };
}

export function featuresPart({ profile, session }: PlanInput): PlanPart {
  const [hasGraph, hasMemory] = ["codegraph", "memory"].map((name) => profile.features.includes(name));
  const notes = notesOf(session.repo);
  const graphMounts: Mount[] = [
    { kind: "bind", source: indexOf(session), target: GUEST_GRAPH.own },
    { kind: "bind", source: baseIndexOf(session.repo), target: GUEST_GRAPH.base, readOnly: true },
  ];
  const noteMounts: Mount[] = [
    { kind: "bind", source: notes, target: GUEST_FACTS, readOnly: true },
    { kind: "bind", source: `${notes}/team`, target: `${GUEST_NOTES}/team`, readOnly: true },
    { kind: "bind", source: `${notes}/local`, target: `${GUEST_NOTES}/local` },
  ];
  return {
    ...(hasGraph && { env: { OMH_GRAPH_PROJECT: GUEST.work } }),
    mounts: [...(hasGraph ? graphMounts : []), ...(hasMemory ? noteMounts : [])],
  };
}
