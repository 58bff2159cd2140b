import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { listNames, readText, removeAll } from "../core/files.ts";
import { pidExists } from "../core/processes.ts";
import type { Session } from "../core/session.ts";
import { alternatesText, historyOf, hostViewOf, writeFiles } from "./layout.ts";
import type { GitLocation } from "./run.ts";
import { borrowObjects } from "./untrusted-objects.ts";

export type ObjectStore = GitLocation & { objects: string };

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

  /** The host view with an empty object folder in front, which takes whatever is written. */
  store(borrowed = [hostViewOf(this.session).objects]): ObjectStore {
    const objects = this.folder({ "pack/": "", "info/alternates": alternatesText(borrowed) });
    return { gitDir: hostViewOf(this.session).gitDir, objects, index: this.path() };
  }

  /** A copy of the host view for a command that needs refs or other files of its own. */
  repository(store: ObjectStore, files: Record<string, string>): ObjectStore {
    const copies = ["config", "shallow", "info/attributes"].flatMap((name) => {
      const text = readText(join(store.gitDir, name));
      return text ? [[name, text]] : [];
    });
    const own = { HEAD: "ref: refs/none\n", "refs/": "", ...Object.fromEntries(copies) };
    return { ...store, gitDir: this.folder({ ...own, ...files }) };
  }

  /** A store of what the sandbox was given, and of `more`. Its history ends where the sandbox's does. */
  given(...more: string[]): ObjectStore {
    const { session } = this;
    return {
      ...this.store([historyOf(session, "objects"), ...more]),
      shallow: historyOf(session, "shallow"),
    };
  }

  /**
   * All that the sandbox's git can read, and none of the user's other objects: whatever is made here may go back
   * to the sandbox, and a commit of the agent's could name any object by its id.
   */
  view(): ObjectStore {
    return this.given(borrowObjects(this.session));
  }

  /** `store` and the user's objects together, to compare the two. Nothing made here goes back to the sandbox. */
  besideUsers(store: ObjectStore): ObjectStore {
    return this.store([hostViewOf(this.session).objects, store.objects]);
  }
}

export async function withScratch<T>(session: Session, work: (scratch: Scratch) => Promise<T>): Promise<T> {
  const parent = join(hostViewOf(session).gitDir, "scratch");
  mkdirSync(parent, { recursive: true });
  for (const name of listNames(parent).filter((each) => !pidExists(Number.parseInt(each, 10)))) {
    removeAll(join(parent, name));
  }
  const root = mkdtempSync(join(parent, `${process.pid}-`));
  try {
    return await work(new Scratch(session, root));
  } finally {
    removeAll(root);
  }
}
