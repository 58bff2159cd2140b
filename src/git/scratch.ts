import { constants, copyFileSync, linkSync, lstatSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { listNames, readText } from "../core/files.ts";
import { isAlive } from "../core/processes.ts";
import type { Session } from "../core/session.ts";
import { allDone } from "../core/settled.ts";
import { borrowObjects, OBJECT_FILE } from "./borrowed.ts";
import { alternatesText, lensOf, writeFiles } from "./layout.ts";
import { git, type Place, startGit } from "./run.ts";

export type Store = Place & { objects: string };

/** A folder for one operation's objects, indexes and files. Nothing in it outlives the operation. */
export class Scratch {
  private count = 0;

  constructor(
    readonly session: Session,
    private readonly root: string,
  ) {}

  /** A path that nothing uses yet. */
  path(): string {
    return join(this.root, `${this.count++}`);
  }

  folder(files: Record<string, string> = {}): string {
    const folder = this.path();
    writeFiles(folder, { "./": "", ...files });
    return folder;
  }

  /** The lens with an empty object folder in front, which takes whatever is written. */
  store(borrowed = [lensOf(this.session).objects]): Store {
    const objects = this.folder({ "pack/": "", "info/alternates": alternatesText(borrowed) });
    return { gitDir: lensOf(this.session).gitDir, objects, index: this.path() };
  }

  /** A copy of the lens for a command that needs refs or other files of its own. */
  repository(store: Store, files: Record<string, string>): Store {
    const config = readText(join(store.gitDir, "config")) ?? "";
    const shallow = readText(join(this.session.repo.commonDir, "shallow"));
    const own = { HEAD: "ref: refs/none\n", "refs/": "", config, ...(shallow && { shallow }) };
    return { ...store, gitDir: this.folder({ ...own, ...files }) };
  }

  /** A store that also reads the sandbox's objects. `transfer` verifies those that go further. */
  view(borrowed = [lensOf(this.session).objects]): Store {
    return this.store([...borrowed, borrowObjects(this.session)]);
  }
}

export async function withScratch<T>(session: Session, work: (scratch: Scratch) => Promise<T>): Promise<T> {
  const parent = join(lensOf(session).gitDir, "scratch");
  mkdirSync(parent, { recursive: true });
  for (const name of listNames(parent).filter((each) => !isAlive(Number.parseInt(each, 10)))) {
    rmSync(join(parent, name), { recursive: true, force: true });
  }
  const root = mkdtempSync(join(parent, `${process.pid}-`));
  try {
    return await work(new Scratch(session, root));
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
}

export const lines = (items: Iterable<string>): string => [...items].map((item) => `${item}\n`).join("");

/** Streams objects from one store into another, where each gets the id that its content really has. */
export async function transfer(
  from: Place,
  to: Place,
  wanted: string[],
  flags: string[] = [],
): Promise<void> {
  if (wanted.length === 0) return;
  const pack = startGit(from, ["pack-objects", "-q", "--stdout", "--window=0", ...flags], {
    input: lines(wanted),
  });
  await allDone([pack.done, git(to, ["index-pack", "--stdin"], { input: pack.child.stdout })]);
}

/** The files of a store's own objects, each index after its pack. */
export function objectFiles({ objects }: Store): string[] {
  return listNames(objects)
    .filter((folder) => folder !== "info" && lstatSync(join(objects, folder)).isDirectory())
    .flatMap((folder) => listNames(join(objects, folder)).map((name) => `${folder}/${name}`))
    .filter((path) => OBJECT_FILE.test(path.slice(path.indexOf("/") + 1)))
    .sort((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")));
}

/** Puts a store's file at a new path without copying its bytes, where the file systems allow. */
export function shareFile(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch {
    copyFileSync(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  }
}
