import { join } from "node:path";
import type { Layer } from "../../core/sandbox.ts";
import type { Repo, Session } from "../../core/session.ts";
import { inHome } from "../../home/layout.ts";

const VERSION = "1.6.1";

export const GRAPH_LAYER: Layer = { name: "graph", kind: "graph", context: "graph", args: { VERSION } };

/** Where images/guest/graph finds the two indexes. */
export const GUEST_GRAPH = { own: "/omh/graph", base: "/omh/graph-base" };

/** The session's own index. Its agent writes it, so nothing else may start from it. */
export const indexOf = (session: Session): string => join(session.run, "graph");

/** The index of trunk, which no agent can write. An index belongs to the indexer that made it. */
export const baseIndexOf = (repo: Repo): string => inHome.graphs(repo.key, VERSION);
