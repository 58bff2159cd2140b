import { digest } from "../core/digest.ts";
import { shipped } from "../core/paths.ts";
import { jsonStore } from "../core/store.ts";
import { inHome } from "../home/layout.ts";
import { filesIn } from "./entries.ts";
import { readSource } from "./source.ts";

/** Each folder in the home that `omh init` fills, and the folder in the package that it is filled from. */
const DATA_FOLDERS = {
  adapters: "adapters",
  editors: "base-set/editors",
  stacks: "base-set/stacks",
  base: "base-set",
} as const;
export type DataKind = keyof typeof DATA_FOLDERS;
export const DATA_KINDS = Object.keys(DATA_FOLDERS) as DataKind[];

export interface Installed {
  /** The omh that last ran `init` or `upgrade`. */
  version: string;
  /** The digest of each copy as it was installed, by its path in the home. */
  files: Record<string, string>;
}

const store = jsonStore<Installed>(1);

export const readInstalled = (): Installed | undefined => store.read(inHome.installed());
export const writeInstalled = (installed: Installed): void => store.write(inHome.installed(), installed);

export function omhVersion(): string {
  return JSON.parse(readSource(shipped("package.json")) ?? "{}").version;
}

export function shippedFiles(kind: DataKind): Map<string, string> {
  return new Map(filesIn(shipped(DATA_FOLDERS[kind]), ".toml").map(({ name, path }) => [name, path]));
}

/** The shipped files by name, under the home's. A copy that nobody edited never hides a newer shipped file. */
export function dataFiles(kind: DataKind): Map<string, string> {
  const files = shippedFiles(kind);
  const own = filesIn(inHome[kind](), ".toml");
  const installed = own.length > 0 ? readInstalled()?.files : undefined;
  for (const { name, path } of own) {
    const recorded = installed?.[`${kind}/${name}.toml`];
    if (!recorded || recorded !== digest(readSource(path) ?? "")) files.set(name, path);
  }
  return files;
}

export type DataState = "shipped" | "edited" | "yours";

/** Whether each file that is in force is omh's, an edited copy of omh's, or the user's own. */
export function dataStates(kind: DataKind): { name: string; path: string; state: DataState }[] {
  const originals = shippedFiles(kind);
  return [...dataFiles(kind)].map(([name, path]) => {
    const original = originals.get(name);
    if (!original) return { name, path, state: "yours" };
    return { name, path, state: readSource(path) === readSource(original) ? "shipped" : "edited" };
  });
}
