import { createReadStream, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, OmhError } from "../../core/errors.ts";
import { readText, removeAll } from "../../core/files.ts";
import { shellQuote } from "../../core/text.ts";
import { addToIndex, idOf, isRegular, modeOf } from "../changes.ts";
import type { GitConfig } from "../config.ts";
import { withReader } from "../object-reader.ts";
import { bytesOf, foldersAbove, nulSeparated, quoted, rawOf, textOf } from "../raw.ts";
import { GitError, type GitLocation, git, gitFields, lines } from "../run.ts";
import type { ObjectStore, Scratch } from "../scratch.ts";
import { addToTable, blobToFile, isSmudged } from "./table.ts";

export const hasPersonalFilters = (config: GitConfig) =>
  config.personalFiles("attributes").some((file) => readText(file)?.includes("filter"));

function attributeFilesAbove(paths: string[]): string[] {
  const parents = new Set(paths.map((path) => path.slice(0, path.lastIndexOf("/") + 1)));
  const folders = new Set([...parents].flatMap(foldersAbove));
  return [".gitattributes", ...[...folders].map((folder) => `${folder}/.gitattributes`)];
}

/** Not a checkout, which would run the filters that these files choose on the files themselves. */
async function checkOutAttributes(
  store: ObjectStore,
  commit: string,
  paths: string[],
  folder: string,
): Promise<boolean> {
  removeAll(folder);
  mkdirSync(folder);
  const wanted = attributeFilesAbove(paths);
  const input = nulSeparated(wanted.map((path) => `${commit}:${path}`));
  const answers = await git(store, ["cat-file", "-z", "--batch-check=%(objecttype) %(objectname)"], {
    input,
  });
  // The answer for a missing file repeats its name, which may have line breaks in it.
  const rows = answers.split("\n");
  const found = wanted.flatMap((path) => {
    const id = /^blob (\w+)$/.exec(rows[0] ?? "")?.[1];
    rows.splice(0, id ? 1 : path.split("\n").length);
    return id ? { path, id } : [];
  });
  await withReader(store, async (reader) => {
    for (const { path, id } of found) {
      const file = `${rawOf(folder)}/${path}`;
      mkdirSync(bytesOf(dirname(file)), { recursive: true });
      writeFileSync(bytesOf(file), await reader.read(id, "blob"));
    }
  });
  return found.length > 0;
}

/** The user's own clean and smudge filters, as the user's commits assign them. */
export class Filters {
  private constructor(
    private readonly scratch: Scratch,
    private readonly config: GitConfig,
    /** The user's repository, with a work tree that holds nothing but the commit's attributes. */
    private readonly place: GitLocation & { workTree: string },
    /** The filter of each raw path that has one. */
    readonly names: Map<string, string>,
  ) {}

  /** A path has the filter that the first of the `commits` to give it one gives it. */
  static async of(
    scratch: Scratch,
    config: GitConfig,
    commits: string[],
    paths: string[],
    store = scratch.store(),
  ): Promise<Filters> {
    const place = {
      gitDir: scratch.session.repo.commonDir,
      workTree: scratch.folder(),
      index: scratch.path(),
      isUsers: true,
    };
    const filters = new Filters(scratch, config, place, new Map());
    for (const commit of paths.length > 0 ? commits : []) {
      const hasAttributes = await checkOutAttributes(store, commit, paths, place.workTree);
      if (!hasAttributes && !hasPersonalFilters(config)) continue;
      const input = nulSeparated(paths.filter((path) => !filters.names.has(path)));
      const fields = await gitFields(place, ["check-attr", "-z", "--stdin", "filter"], { input });
      for (let at = 0; at < fields.length; at += 3) {
        const name = fields[at + 2] as string;
        if (!/^(unspecified|unset|set)$/.test(name)) filters.names.set(fields[at] as string, textOf(name));
      }
    }
    if (commits.length > 1 && filters.names.size > 0) filters.pinAttributes();
    return filters;
  }

  /** Has git choose exactly the filters that were found, whichever commit named them. */
  private pinAttributes(): void {
    const { workTree } = this.place;
    removeAll(workTree);
    mkdirSync(workTree);
    const literal = (path: string) => quoted(`/${path.replace(/[\\*?[]/g, "\\$&")}`);
    writeFileSync(
      join(workTree, ".gitattributes"),
      lines([...this.names].map(([path, name]) => `${literal(path)} filter=${name}`)),
    );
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
    await addToIndex(
      this.place,
      entries.map(([path, entry]) => `${entry}\t${path}`),
    );
    const input = nulSeparated(entries.map(([path]) => path));
    await git(this.place, ["checkout-index", "-f", "-z", "--stdin"], {
      input,
      config: this.settings("smudge"),
    });
  }

  private failed(paths: string[], error: unknown): OmhError {
    const names = [...new Set(paths.map((path) => this.names.get(path)))].join(", ");
    return new OmhError("git_not_configured", `your git filter ${names} failed, or its program is missing`, {
      evidence: error instanceof GitError ? error.evidence : messageOf(error),
      remedy: [
        "Install or repair it, then run the command again. To see it: git config --get-regexp '^filter'",
        ...(names === "lfs"
          ? ["To have pointers for files that cannot be downloaded, set GIT_LFS_SKIP_SMUDGE=1."]
          : []),
      ].join("\n"),
    });
  }

  /** Adds stored files to the session's table. Their plain bytes never enter the user's repository. */
  async smudge(all: [path: string, entry: string][]): Promise<void> {
    const { session } = this.scratch;
    const entries = all.filter(([path, entry]) => !isSmudged(session, idOf(entry), path));
    if (entries.length === 0) return;
    await this.checkOut(entries).catch((error) => {
      throw this.failed(
        entries.map(([path]) => path),
        error,
      );
    });
    await withReader(this.place, async (reader) => {
      for (const [path, entry] of entries) {
        const plain = bytesOf(`${rawOf(this.place.workTree)}/${path}`);
        await addToTable(this.scratch, reader, { path, storedId: idOf(entry), plain });
      }
    });
  }

  /** The stored entry of a plain one in `store`, which it is written to as well. The table gets both. */
  async clean(store: ObjectStore, path: string, entry: string): Promise<string> {
    return withReader(store, async (reader) => {
      const plain = await blobToFile(this.scratch, reader, idOf(entry));
      const args = ["hash-object", "-w", "--stdin", `--path=${textOf(path)}`];
      const options = { input: createReadStream(plain), config: this.settings("clean") };
      const storedId = await git({ ...this.place, objects: store.objects }, args, options).catch((error) => {
        throw this.failed([path], error);
      });
      await addToTable(this.scratch, reader, { path, storedId, plain });
      return `${modeOf(entry)} ${storedId}`;
    });
  }
}
