import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, type Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { context } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { OmhError } from "../../core/errors.ts";
import { listNames, makeDirectory } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import { removeTree } from "../../core/remove.ts";
import type { Mount } from "../../core/sandbox.ts";
import { lastLines } from "../../core/text.ts";
import { inHome } from "../../home/layout.ts";
import { call } from "../../sandbox/call.ts";
import type { Cluster } from "./cluster.ts";
import { podGuest, type Target } from "./exec.ts";
import { writeSent } from "./records.ts";
import { rootsOf, surveyRoots } from "./roots.ts";

const ABANDONED_MS = 24 * 3_600_000;

/** A private folder for one transfer. Those of an omh that was killed go after a day. */
export async function withDock<T>(work: (dock: string) => Promise<T>): Promise<T> {
  const docks = inHome.temporary();
  makeDirectory(docks);
  for (const name of listNames(docks))
    if (Date.now() - Number.parseInt(name, 10) > ABANDONED_MS) await removeTree(join(docks, name));
  const dock = mkdtempSync(join(docks, `${Date.now()}-`));
  try {
    return await work(dock);
  } finally {
    await removeTree(dock);
  }
}

/** Returns the name to give tar. It follows the link to a folder because of the `/.`, and no link inside it. */
function lay(dock: string, name: string, source: string | undefined): string {
  const path = join(dock, name);
  if (source === undefined) mkdirSync(path);
  else if (statSync(source).isDirectory()) symlinkSync(source, path);
  else copyFileSync(source, path);
  return statSync(path).isDirectory() ? `${name}/.` : name;
}

/** Streams the host's files and folders to a request of a pod, as one archive. No source means an empty folder. */
export function send(
  sources: Record<string, string | undefined>,
  request: (archive: Readable) => Promise<void>,
): Promise<void> {
  return withDock(async (dock) => {
    const names = Object.entries(sources).map(([name, source]) => lay(dock, name, source));
    // macOS would add a file of attributes beside each file.
    const env = { PATH: context().env.PATH, COPYFILE_DISABLE: "1" };
    const tar = spawn("tar", ["-cf", "-", "-C", dock, ...names], { env, stdio: ["ignore", "pipe", "pipe"] });
    const packed = Promise.all([once(tar, "close"), text(tar.stderr)]);
    packed.catch(ignored);
    try {
      // Node discards the unread output of a program that has ended, and a small archive is ready before the pod is.
      await request(tar.stdout.pipe(new PassThrough()));
    } finally {
      tar.stdout.destroy();
    }
    const [[code], complaints] = await packed;
    // Notes are shared, so another session may be writing one.
    const onlyChanged = complaints
      .split("\n")
      .every((line) => /^$|(changed as|removed before) we read it/.test(line));
    if (code !== 0 && !(code === 1 && onlyChanged))
      throw new OmhError("file_error", "the session's files could not be packed", {
        evidence: lastLines(complaints, 10),
      });
  });
}

/** Fills a job's pod, and has both sides note how the files stand, so that each can tell later what it changed. */
export async function sendMounts(
  cluster: Cluster,
  target: Target,
  id: string,
  mounts: Mount[],
): Promise<void> {
  const roots = rootsOf(mounts);
  writeSent(id, await surveyRoots(roots));
  const sources = mounts.map((mount, index) => [
    `${index}`,
    mount.kind === "bind" ? mount.source : undefined,
  ]);
  const args = {
    programsIndex: mounts.findIndex((mount) => mount.target === GUEST.bin),
    roots: roots.map(({ source: _, ...root }) => root),
  };
  await send(Object.fromEntries(sources), (input) =>
    call(podGuest(cluster, target), "loadFiles", args, { input }),
  );
}
