import { copyFileSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { messageOf } from "../../core/errors.ts";
import { removeAll } from "../../core/files.ts";
import { DATABASE, type Graph, type GraphNode, mostUsed, openGraph, STORE } from "./codegraph.ts";
import type { Answer, GraphSymbol, Question } from "./question.ts";

const SHOWN = { found: 40, neighbours: 500 };

function symbolOf({ id, kind, name, filePath, startLine, signature }: GraphNode): GraphSymbol {
  return { id, kind, name, file: filePath, line: startLine, signature: signature?.slice(0, 300) ?? "" };
}

function answer(graph: Graph, question: Question): Answer {
  if ("search" in question) {
    const nodes = question.search.trim()
      ? graph.searchNodes(question.search, { limit: SHOWN.found * 2 }).map(({ node }) => node)
      : mostUsed(graph, SHOWN.found);
    return {
      symbols: nodes
        .filter(({ kind }) => kind !== "import")
        .slice(0, SHOWN.found)
        .map(symbolOf),
    };
  }
  const node = graph.getNode(question.around);
  if (!node) return { error: "That symbol has moved or gone. Search for it again." };
  const calls = (links: ReturnType<Graph["getCallers"]>) => {
    const nodes = links.filter(({ edge }) => edge.kind !== "imports").map((link) => link.node);
    return [...new Map(nodes.map((one) => [one.id, symbolOf(one)])).values()].slice(0, SHOWN.neighbours);
  };
  return {
    symbol: symbolOf(node),
    callers: calls(graph.getCallers(node.id)),
    callees: calls(graph.getCallees(node.id)),
  };
}

/** Answers a question a line. SQLite cannot read the read-only mount, so it reads a copy, made again on change. */
export async function view(folder: string): Promise<void> {
  let copy: { graph: Graph; of: number | undefined } | undefined;
  const current = async () => {
    // Absent while the sandbox is indexing.
    const indexed = statSync(join(folder, "indexed"), { throwIfNoEntry: false })?.mtimeMs;
    if (copy && (indexed === undefined || indexed === copy.of)) return copy.graph;
    copy?.graph.close();
    copy = undefined;
    removeAll(STORE);
    mkdirSync(STORE);
    copyFileSync(join(folder, "index", DATABASE), join(STORE, DATABASE));
    copy = { graph: await openGraph(), of: indexed };
    return copy.graph;
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = await current()
      .then((graph) => answer(graph, JSON.parse(line)))
      .catch((error) => ({ error: `The index cannot be read: ${messageOf(error)}` }));
    process.stdout.write(`${JSON.stringify(reply)}\n`);
  }
}
