import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { removeAll, removeFile, writeAtomic } from "../../core/files.ts";
import { plural, printableLine } from "../../core/text.ts";
import { createGraph, DATABASE, type Graph, mostUsed, openGraph, STORE } from "./codegraph.ts";

const LARGE_BYTES = 8000;
const MAP = { folders: 12, symbols: 8, bytes: 700 };

/** An index that is missing, half made or damaged gives undefined. */
async function resume(): Promise<Graph | undefined> {
  const graph = await openGraph().catch(() => undefined);
  try {
    if (graph && /complete|partial/.test(`${graph.getIndexState()}`) && !graph.isIndexStale()) {
      await graph.sync();
      return graph;
    }
  } catch {
    // Starting again mends it, or else fails with the cause.
  }
  graph?.close();
  return undefined;
}

async function startAgain(): Promise<Graph> {
  removeAll(STORE);
  const graph = await createGraph();
  await graph.indexAll();
  return graph;
}

/** The text of the hook graph-orient. It joins every request, so it is short. */
function moduleMap(graph: Graph, paths: string[]): string {
  if (paths.length === 0) return "";
  const sizes = new Map<string, number>();
  for (const path of paths) {
    const folder = path.split("/").slice(0, -1).slice(0, 2).join("/") || ".";
    sizes.set(folder, (sizes.get(folder) ?? 0) + 1);
  }
  const largest = [...sizes].sort(([, one], [, other]) => other - one).slice(0, MAP.folders);
  const list = (items: string[]) => {
    let room = MAP.bytes / 2 - 40;
    const fits = (item: string) => {
      room -= Buffer.byteLength(item) + 2;
      return room >= 0;
    };
    return items.map(printableLine).filter(fits).join(", ");
  };
  const symbols = list(mostUsed(graph, MAP.symbols).map(({ name, filePath }) => `${name} (${filePath})`));
  const folders = list(largest.map(([folder, files]) => `${folder}/ ${files}`));
  return `Code graph, ${plural(paths.length, "source file")}: ${folders}.${symbols && `\nMost used: ${symbols}.`}\n`;
}

/** Brings the index up to date, from the base's if there is none, and leaves in `folder` what the hooks read. */
export async function update(folder: string, base?: string): Promise<void> {
  const seed = base && join(base, "index", DATABASE);
  if (seed && existsSync(seed) && !existsSync(STORE)) cpSync(seed, join(STORE, DATABASE));
  // The caller holds the lock. This one would be a killed indexer's, whose pid another process may have by now.
  removeFile(join(STORE, "codegraph.lock"));
  const graph = (await resume()) ?? (await startAgain());
  const sources = graph.getFiles().filter(({ nodeCount }) => nodeCount > 1);
  const large = sources.filter(({ size }) => size > LARGE_BYTES).map(({ path }) => `${path}\n`);
  const map = moduleMap(
    graph,
    sources.map(({ path }) => path),
  );
  graph.close();
  writeAtomic(join(folder, "large"), large.join(""));
  writeAtomic(join(folder, "map"), map);
}
