import { type Edit, type Entry, idOf, modeOf } from "./changes.ts";
import type { ObjectReader } from "./object-reader.ts";
import type { PackWriter } from "./pack.ts";

/** `key` is the name, with a slash after a folder's, which is the order that git keeps. */
type Item = { key: string; bytes?: string } & (
  | { entry: string; tree?: never }
  | { tree: Tree; entry?: never }
);

/** Some neighbouring items. An edit to a wide folder copies one run, and shares the others. */
interface Run {
  items: Item[];
  bytes?: string;
}

const RUN_LENGTH = 32;

function runsOf(items: Item[]): Run[] {
  const count = Math.ceil(items.length / RUN_LENGTH);
  const edge = (at: number) => Math.floor((at * items.length) / count);
  return Array.from({ length: count }, (_, at) => ({ items: items.slice(edge(at), edge(at + 1)) }));
}

/** Which run has `key`, or would take it. */
function runFor(runs: Run[], key: string): number {
  let [low, high] = [0, runs.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >>> 1;
    if (((runs[middle] as Run).items[0] as Item).key <= key) low = middle;
    else high = middle - 1;
  }
  return low;
}

const find = (runs: Run[], key: string) => runs[runFor(runs, key)]?.items.find((item) => item.key === key);

/** Undefined removes a key. */
function edited(runs: Run[], edits: Map<string, Item | undefined>): Run[] {
  const added = new Map<number, Item[]>();
  for (const [key, item] of edits) {
    if (!item && !find(runs, key)) continue;
    const at = runFor(runs, key);
    if (!added.has(at)) added.set(at, []);
    if (item) added.get(at)?.push(item);
  }
  return (runs.length > 0 ? runs : [{ items: [] }]).flatMap((run, at) => {
    const own = added.get(at);
    if (!own) return run.items.length > 0 ? run : [];
    const kept = run.items.filter(({ key }) => !edits.has(key));
    return runsOf([...kept, ...own].sort((one, other) => (one.key < other.key ? -1 : 1)));
  });
}

/** An immutable git tree that is read only as far as it is looked into. An edit shares all that it leaves alone. */
export class Tree {
  private constructor(
    private readonly reader: ObjectReader,
    private id: string | undefined,
    private runs: Run[] | undefined,
    /** The same for every version of one folder. */
    private readonly family: object = {},
  ) {}

  static at(reader: ObjectReader, id: string): Tree {
    return new Tree(reader, id, undefined);
  }

  static async ofCommit(reader: ObjectReader, commit: string): Promise<Tree> {
    const text = (await reader.read(commit, "commit")).toString("latin1");
    return Tree.at(reader, /^tree (\w+)/.exec(text)?.[1] ?? "");
  }

  private async load(): Promise<Run[]> {
    if (this.runs) return this.runs;
    const body = await this.reader.read(this.id as string, "tree");
    const text = body.toString("latin1");
    const items: Item[] = [];
    for (let at = 0; at < text.length; ) {
      const space = text.indexOf(" ", at);
      const nul = text.indexOf("\0", space);
      const end = nul + 1 + (this.id as string).length / 2;
      const [mode, name] = [text.slice(at, space), text.slice(space + 1, nul)];
      const [id, bytes] = [body.toString("hex", nul + 1, end), text.slice(at, end)];
      if (mode.endsWith("40000")) items.push({ key: `${name}/`, tree: Tree.at(this.reader, id), bytes });
      else items.push({ key: name, entry: `${mode === "100664" ? "100644" : mode} ${id}`, bytes });
      at = end;
    }
    this.runs ??= runsOf(items);
    return this.runs;
  }

  async get(path: string): Promise<Entry> {
    const runs = this.runs ?? (await this.load());
    const slash = path.indexOf("/");
    if (slash < 0) return find(runs, path)?.entry;
    return find(runs, path.slice(0, slash + 1))?.tree?.get(path.slice(slash + 1));
  }

  /** The files that a file at `path` would displace: one where it needs a folder, or all in a folder of its name. */
  async inTheWayOf(path: string, prefix = ""): Promise<string[]> {
    const runs = await this.load();
    const [name = "", rest] = path.split(/\/(.*)/s);
    const below = find(runs, `${name}/`)?.tree;
    if (rest === undefined) return below ? below.paths(`${prefix}${name}/`) : [];
    return below ? below.inTheWayOf(rest, `${prefix}${name}/`) : find(runs, name) ? [prefix + name] : [];
  }

  private async paths(prefix: string): Promise<string[]> {
    const items = (await this.load()).flatMap((run) => run.items);
    const inner = items.map(({ key, tree }) => (tree ? tree.paths(prefix + key) : [prefix + key]));
    return (await Promise.all(inner)).flat();
  }

  /** The tree with these files set or removed. A file replaces whatever is in its way. */
  async with(changes: readonly Edit[]): Promise<Tree> {
    if (changes.length === 0) return this;
    const runs = this.runs ?? (await this.load());
    const edits = new Map<string, Item | undefined>();
    const below = new Map<string, Edit[]>();
    for (const { path, after } of changes) {
      const key = path.slice(0, path.indexOf("/") + 1);
      if (key) {
        if (!below.has(key)) below.set(key, []);
        below.get(key)?.push({ path: path.slice(key.length), after });
      } else if (after) edits.set(path, { key: path, entry: after }).set(`${path}/`, undefined);
      else edits.set(path, undefined);
    }
    for (const [key, inner] of below) {
      const folder = edits.has(key) ? undefined : find(runs, key)?.tree;
      const tree = await (folder ?? new Tree(this.reader, undefined, [])).with(inner);
      if (tree.runs?.length) edits.set(key, { key, tree }).set(key.slice(0, -1), undefined);
      else edits.set(key, undefined);
    }
    return new Tree(this.reader, undefined, edited(runs, edits), this.family);
  }

  /** The tree's id. Whatever is new in it goes to `pack`. */
  write(pack: PackWriter): string {
    if (this.id) return this.id;
    const stored = (item: Item) => {
      if (item.bytes) return item.bytes;
      const entry = item.tree ? `40000 ${item.tree.write(pack)}` : item.entry;
      const name = item.tree ? item.key.slice(0, -1) : item.key;
      item.bytes = `${modeOf(entry)} ${name}\0${Buffer.from(idOf(entry), "hex").toString("latin1")}`;
      return item.bytes;
    };
    const pieces = (this.runs as Run[]).map((run) => {
      run.bytes ??= run.items.map(stored).join("");
      return run.bytes;
    });
    this.id = pack.add("tree", pieces, this.family);
    return this.id;
  }
}
