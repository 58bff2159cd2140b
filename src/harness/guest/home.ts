import { lstatSync, mkdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { removeFile, writeAtomic } from "../../core/files.ts";
import { isTree, merged, type Tree, valueAt, without } from "../../core/tree.ts";
import { formatOf } from "./formats.ts";
import type { Manifest } from "./manifest.ts";
import { refusalsFor, requireHooksKept, withUnlistedNames } from "./project-guards.ts";
import { bridgedRules } from "./project-rules.ts";
import { expandVariables } from "./variables.ts";

/** What the last start put in the home, so that this one can take back what the profile no longer has. */
interface Settled {
  links: string[];
  patches: Record<string, Tree>;
}

export interface Surroundings {
  home: string;
  work: string;
  env: NodeJS.ProcessEnv;
  warn(text: string): void;
}

const entryAt = (path: string) => lstatSync(path, { throwIfNoEntry: false });

function setAside(path: string, why: string, { warn }: Surroundings): void {
  const aside = `${path}.${Date.now()}.bak`;
  renameSync(path, aside);
  warn(`${path} ${why}; it is kept as ${aside}`);
}

async function readTree(path: string, around: Surroundings): Promise<Tree> {
  const entry = entryAt(path);
  if (!entry) return {};
  try {
    const tree = entry.isFile() && (await formatOf(path)).parse(readFileSync(path, "utf8") || "{}");
    if (isTree(tree)) return tree;
  } catch {
    if (entry.size === 0) return {};
  }
  setAside(path, "cannot be parsed", around);
  return {};
}

function link(path: string, target: string, wasOurs: boolean, around: Surroundings): void {
  const entry = entryAt(path);
  if (entry && (entry.isDirectory() || !(wasOurs || entry.isSymbolicLink()))) {
    setAside(path, "is where your profile goes", around);
  }
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}.tmp`;
  symlinkSync(target, draft);
  renameSync(draft, path);
}

function dropGoneEntries(tree: Tree, key: string, before: Tree, after: Tree): void {
  const [table, was, is] = [tree, before, after].map((one) => valueAt(one, key));
  if (!isTree(table) || !isTree(was) || !isTree(is)) return;
  for (const name of Object.keys(was)) if (!(name in is)) delete table[name];
}

async function patch(
  path: string,
  before: Tree,
  after: Tree,
  tables: string[],
  around: Surroundings,
): Promise<void> {
  const found = await readTree(path, around);
  const kept = without(found, before);
  for (const key of tables) dropGoneEntries(kept, key, before, after);
  const wanted = merged(kept, after);
  if (!isDeepStrictEqual(found, wanted)) writeAtomic(path, (await formatOf(path)).stringify(wanted));
}

/** Puts a staged profile into the home, and keeps whatever the harness itself has saved there. */
export async function applyManifest(manifest: Manifest, around: Surroundings): Promise<void> {
  const { guards } = manifest;
  if (guards) requireHooksKept(guards, around.work);
  const record = join(around.home, ".omh-settled.json");
  const before: Settled = { links: [], patches: {}, ...(await readTree(record, around)) };
  const after: Settled = { links: Object.keys(manifest.links), patches: {} };

  for (const path of before.links) {
    if (!(path in manifest.links) && entryAt(path)?.isSymbolicLink()) removeFile(path);
  }
  for (const [path, target] of Object.entries(manifest.links)) {
    link(path, target, before.links.includes(path), around);
  }
  const { rules } = manifest;
  const bridged = rules && rules.path in manifest.links && bridgedRules(around.work, rules);
  if (bridged) writeAtomic(rules.path, readFileSync(rules.path, "utf8") + bridged, 0o400);

  const refusals = guards ? refusalsFor(guards, around.work, around.warn) : [];
  for (const { path, value, expand } of [...manifest.patches, ...refusals]) {
    const named =
      guards?.canDrop && path === guards.path ? withUnlistedNames(value, guards, around.work) : value;
    const ours = expand ? expandVariables(named, around.env) : named;
    after.patches[path] = merged(after.patches[path] ?? {}, ours);
  }
  for (const path of Object.keys({ ...before.patches, ...after.patches })) {
    const tables = manifest.patches.flatMap((one) => (one.path === path && one.entries) || []);
    await patch(path, before.patches[path] ?? {}, after.patches[path] ?? {}, tables, around);
  }
  writeAtomic(record, JSON.stringify(after));
}
