import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { OmhError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { allDone } from "../../core/settled.ts";
import { looseSizes } from "../borrowed.ts";
import { lensOf } from "../layout.ts";
import { missingFromRepo } from "../plain.ts";
import { GitError, gitLines } from "../run.ts";
import { lines, objectFiles, type Scratch, type Store, shareFile, transfer } from "../scratch.ts";
import { takeFilesInstead } from "../shadow.ts";

export class Damaged extends OmhError {
  constructor({ session }: Scratch, evidence: string | undefined) {
    super(`the sandbox's repository of ${session.id} has missing or damaged objects`, {
      evidence,
      remedy: `Nothing has landed. You can still ${takeFilesInstead(session)}`,
    });
  }
}

/** Adds a store's own objects to an object folder. Each file appears whole. */
export function release(store: Store, objects: string): void {
  for (const path of objectFiles(store)) {
    const target = join(objects, path);
    if (existsSync(target)) continue;
    const draft = join(dirname(target), `tmp_obj_omh${process.pid}`);
    mkdirSync(dirname(target), { recursive: true });
    try {
      shareFile(join(store.objects, path), draft);
      renameSync(draft, target);
    } finally {
      rmSync(draft, { force: true });
    }
  }
}

const LARGE_BYTES = 1 << 20;

/** The large loose blobs that zlib could not shrink. Trying again would take most of a harvest's time. */
async function incompressible(session: Session, from: Store, ids: string[]): Promise<Set<string>> {
  const large = looseSizes(session, ids).filter(([, bytes]) => bytes > LARGE_BYTES);
  if (large.length === 0) return new Set();
  const sizes = await gitLines(from, ["cat-file", "--batch-check=%(objectsize)", "--buffer"], {
    input: lines(large.map(([id]) => id)),
  });
  return new Set(large.filter(([, bytes], at) => bytes > 0.97 * Number(sizes[at])).map(([id]) => id));
}

async function copyBlobs({ session }: Scratch, from: Store, to: Store, ids: string[]): Promise<void> {
  const dense = await incompressible(session, from, ids);
  await allDone([
    transfer(from, to, [...dense], ["--compression=0"]),
    transfer(
      from,
      to,
      ids.filter((id) => !dense.has(id)),
    ),
  ]);
}

/** Where objects wait until they have passed. Only omh writes here, so what was checked is what enters. */
export class Quarantine {
  /** What the user's repository will get. */
  readonly incoming: Store;
  /** What only the lens will get: the plain bytes of filtered files. It can read all of the quarantine. */
  readonly plain: Store;
  private readonly usersObjects: string;

  constructor(private readonly scratch: Scratch) {
    this.usersObjects = join(scratch.session.repo.commonDir, "objects");
    this.incoming = scratch.store([this.usersObjects]);
    this.plain = scratch.store([this.incoming.objects, lensOf(scratch.session).objects]);
  }

  private async take(from: Store, to: Store, ids: string[], absent: string[]): Promise<[string, number][]> {
    if (ids.length === 0) return [];
    await copyBlobs(this.scratch, from, to, absent).catch((error) => {
      throw error instanceof GitError && !error.isDiskFull
        ? new Damaged(this.scratch, error.evidence)
        : error;
    });
    const answers = await gitLines(to, ["cat-file", "--batch-check", "--buffer"], { input: lines(ids) });
    return answers.map((answer) => {
      const [id = "", type, size] = answer.split(" ");
      if (type !== "blob") throw new Damaged(this.scratch, answer);
      return [id, Number(size)];
    });
  }

  /** Copies blobs in, proves that each is what its id says, and returns their sizes. */
  async admit(from: Store, stored: string[], filtered: string[]): Promise<Map<string, number>> {
    const taken = await allDone([
      this.take(from, this.incoming, stored, await missingFromRepo(this.scratch, stored)),
      this.take(from, this.plain, filtered, filtered),
    ]);
    return new Map(taken.flat());
  }

  release(): void {
    release(this.plain, lensOf(this.scratch.session).objects);
    release(this.incoming, this.usersObjects);
  }
}
