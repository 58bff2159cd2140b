import { join, posix } from "node:path";
import { removeFile } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import { isTree, type Tree } from "../../core/tree.ts";
import { inFolder, readUntrusted, writeUntrusted } from "../../core/untrusted.ts";
import { formatOf } from "../../harness/guest/formats.ts";
import { withJournals } from "./mirror.ts";
import { parseTokens } from "./tokens.ts";

export const belowHome = (path: string): string => posix.relative(GUEST.home, path);

/** Broken settings count as none, since the harness would not start on them. */
export async function settingsIn(path: string, read: () => Buffer | undefined): Promise<Tree> {
  const { parse } = await formatOf(path);
  try {
    const tree = parse(`${read() ?? ""}`);
    return isTree(tree) ? tree : {};
  } catch {
    return {};
  }
}

/** A harness's home, which is untrusted. Files go by their paths in a sandbox. */
export class Home {
  constructor(readonly root: string) {}

  /** Undefined if the file is missing or broken. */
  tokens(path: string): Tree | undefined {
    try {
      const bytes = readUntrusted(this.root, belowHome(path));
      return bytes && parseTokens(path, bytes);
    } catch {
      return undefined;
    }
  }

  write(path: string, bytes: Buffer): void {
    writeUntrusted(this.root, belowHome(path), bytes, 0o600);
  }

  remove(path: string): void {
    inFolder(this.root, posix.dirname(belowHome(path)), (folder) => {
      for (const name of withJournals(posix.basename(path))) removeFile(join(folder, name));
    });
  }

  /** Returns the settings as they were. */
  async changeSettings(path: string, next: (found: Tree) => Tree): Promise<Tree> {
    const found = await settingsIn(path, () => readUntrusted(this.root, belowHome(path)));
    this.write(path, Buffer.from((await formatOf(path)).stringify(next(found))));
    return found;
  }
}
