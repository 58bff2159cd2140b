import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, OmhError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import { allDone } from "../core/settled.ts";
import { shellQuote } from "../core/text.ts";
import { idOf, isRegular, modeOf } from "./changes.ts";
import type { GitConfig } from "./config.ts";
import { lensOf } from "./layout.ts";
import { withReader } from "./object-reader.ts";
import { bytesOf, foldersAbove, nulSeparated, quoted, rawOf, textOf } from "./raw.ts";
import { GitError, git, gitFields, gitLines, type Place, startGit } from "./run.ts";
import { lines, type Scratch, type Store } from "./scratch.ts";

export const hasPersonalFilters = (config: GitConfig) =>
  config.personalFiles("attributes").some((file) => readText(file)?.includes("filter"));

export async function addToIndex(place: Place, entries: Iterable<readonly [string, string]>): Promise<void> {
  const input = nulSeparated([...entries].map(([path, entry]) => `${entry}\t${path}`));
  await git(place, ["update-index", "-z", "--index-info"], { input });
}

function attributeFilesAbove(paths: string[]): string[] {
  const parents = new Set(paths.map((path) => path.slice(0, path.lastIndexOf("/") + 1)));
  const folders = new Set([...parents].flatMap(foldersAbove));
  return [".gitattributes", ...[...folders].map((folder) => `${folder}/.gitattributes`)];
}

/** The user's own clean and smudge filters, as one of the user's commits assigns them. */
export class Filters {
  private constructor(
    private readonly scratch: Scratch,
    private readonly config: GitConfig,
    /** The user's repository, with a work tree that holds nothing but the commit's attributes. */
    private readonly place: Place,
    /** The filter of each raw path that has one. */
    readonly names: Map<string, string>,
  ) {}

  static async of(
    scratch: Scratch,
    config: GitConfig,
    entryAt: (path: string) => Promise<string | undefined> | string | undefined,
    paths: string[],
    objects?: string,
  ): Promise<Filters> {
    const { commonDir } = scratch.session.repo;
    const place = {
      gitDir: commonDir,
      workTree: scratch.folder(),
      index: scratch.path(),
      objects,
      isUsers: true,
    };
    const filters = new Filters(scratch, config, place, new Map());
    const attributes: [string, string][] = [];
    for (const path of attributeFilesAbove(paths)) {
      const entry = await entryAt(path);
      if (isRegular(entry)) attributes.push([path, entry]);
    }
    if (attributes.length === 0 && !hasPersonalFilters(config)) return filters;
    // Not a checkout, which would run the filters that these files choose on the files themselves.
    await withReader(place, async (reader) => {
      for (const [path, entry] of attributes) {
        const file = `${rawOf(place.workTree)}/${path}`;
        mkdirSync(bytesOf(dirname(file)), { recursive: true });
        writeFileSync(bytesOf(file), await reader.read(idOf(entry), "blob"));
      }
    });
    const fields = await gitFields(place, ["check-attr", "-z", "--stdin", "filter"], {
      input: nulSeparated(paths),
    });
    for (let at = 0; at < fields.length; at += 3) {
      const name = fields[at + 2] as string;
      if (!/^(unspecified|unset|set)$/.test(name)) filters.names.set(fields[at] as string, textOf(name));
    }
    return filters;
  }

  applyTo(path: string, entry: string): boolean {
    return isRegular(entry) && this.names.has(path);
  }

  isInstalled(name: string): boolean {
    return ["clean", "process"].some((key) => this.config.get(`filter.${name}.${key}`));
  }

  /** A filter runs in the checkout, as it always does, and git may not carry on without it. */
  private settings(step: "clean" | "smudge"): string[] {
    const unset = "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY";
    const prefix = `${unset}; cd ${shellQuote(this.scratch.session.repo.root)} || exit; `;
    const own = [...new Set(this.names.values())].flatMap((name) =>
      [step, "process"].flatMap((key) => {
        const command = this.config.get(`filter.${name}.${key}`);
        const literal = key === "process" ? prefix : prefix.replaceAll("%", "%%");
        return command ? [`filter.${name}.${key}=${literal}${command}`, `filter.${name}.required=true`] : [];
      }),
    );
    return ["core.autocrlf=false", "core.safecrlf=false", "core.sparseCheckout=false", ...own];
  }

  private async checkOut(entries: [string, string][]): Promise<void> {
    await addToIndex(this.place, entries);
    const input = nulSeparated(entries.map(([path]) => path));
    await git(this.place, ["checkout-index", "-f", "-z", "--stdin"], {
      input,
      config: this.settings("smudge"),
    });
  }

  private failed(paths: string[], error: unknown): OmhError {
    const names = [...new Set(paths.map((path) => this.names.get(path)))].join(", ");
    return new OmhError(`your git filter ${names} failed, or its program is missing`, {
      evidence: error instanceof GitError ? error.evidence : messageOf(error),
      remedy:
        "Install or repair it, then run the command again. To see it: git config --get-regexp '^filter'",
    });
  }

  /** The plain entries of stored files. Their bytes go to the lens, never to the user's repository. */
  async smudge(entries: [string, string][]): Promise<[string, string][]> {
    if (entries.length === 0) return [];
    const paths = entries.map(([path]) => path);
    await this.checkOut(entries).catch((error) => {
      throw this.failed(paths, error);
    });
    const lens = {
      ...lensOf(this.scratch.session),
      workTree: this.place.workTree,
      index: this.scratch.path(),
    };
    const ids = await gitLines(lens, ["hash-object", "-w", "--stdin-paths"], {
      input: lines(paths.map(quoted)),
    });
    return entries.map(([path, entry], at) => [path, `${modeOf(entry)} ${ids[at]}`]);
  }

  /** The stored entry of a plain one, read from `source` and written to `store`. */
  async clean(source: Store, store: Store, path: string, entry: string): Promise<string> {
    const plain = startGit(source, ["cat-file", "blob", idOf(entry)], { input: "" });
    const args = ["hash-object", "-w", "--stdin", `--path=${textOf(path)}`];
    const options = { input: plain.child.stdout, config: this.settings("clean") };
    const [id] = await allDone([
      git({ ...this.place, objects: store.objects }, args, options),
      plain.done,
    ]).catch((error) => {
      throw this.failed([path], error);
    });
    return `${modeOf(entry)} ${id}`;
  }
}
