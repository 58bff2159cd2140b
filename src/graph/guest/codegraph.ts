import { createRequire } from "node:module";

/** The part of @colbymchenry/codegraph's library that omh uses. The graph layer of the image holds it. */

export interface GraphNode {
  id: string;
  kind: string;
  name: string;
  filePath: string;
  startLine: number;
  signature?: string;
}

export interface Graph {
  indexAll(): Promise<unknown>;
  sync(): Promise<unknown>;
  getIndexState(): "indexing" | "complete" | "partial" | "failed" | null;
  isIndexStale(): boolean;
  getFiles(): { path: string; size: number; nodeCount: number }[];
  getTopDependedOn(limit: number): { nodeId: string }[];
  getNode(id: string): GraphNode | null;
  searchNodes(query: string, options: { limit: number }): { node: GraphNode }[];
  getCallers(id: string): { node: GraphNode; edge: { kind: string } }[];
  getCallees(id: string): { node: GraphNode; edge: { kind: string } }[];
  close(): void;
}

interface Library {
  CodeGraph: Record<"init" | "open", (project: string) => Promise<Graph>>;
}

interface Tools {
  ToolHandler: new (
    graph: Graph,
  ) => {
    execute(tool: string, input: object): Promise<{ content: { text: string }[]; isError?: boolean }>;
  };
}

const load = createRequire("/opt/codegraph/lib/dist/");
const { CodeGraph }: Library = load("./index.js");

/** The graph layer makes codegraph keep the index of this project in this store. */
const { OMH_GRAPH_PROJECT: PROJECT = "", OMH_GRAPH_STORE = "" } = process.env;
export const STORE = OMH_GRAPH_STORE;
export const DATABASE = "codegraph.db";

export const openGraph = (): Promise<Graph> => CodeGraph.open(PROJECT);
export const createGraph = (): Promise<Graph> => CodeGraph.init(PROJECT);

export async function callTool(tool: string, input: object): Promise<string> {
  process.env.CODEGRAPH_MCP_TOOLS = tool;
  const { ToolHandler }: Tools = load("./mcp/tools.js");
  const graph = await openGraph();
  try {
    const { content, isError } = await new ToolHandler(graph).execute(tool, input);
    const text = content.map((part) => part.text).join("\n");
    if (isError && /malformed|not a database|no such table/.test(text)) throw new Error(text);
    return text;
  } finally {
    graph.close();
  }
}

export function mostUsed(graph: Graph, count: number): GraphNode[] {
  const nodes = graph.getTopDependedOn(count * 4).flatMap(({ nodeId }) => graph.getNode(nodeId) ?? []);
  return nodes.filter(({ kind }) => ["function", "method", "class", "struct"].includes(kind)).slice(0, count);
}
