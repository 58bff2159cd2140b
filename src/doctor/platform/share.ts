import { appendFileSync, linkSync, lstatSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { makeDirectory, readText, removeFile, writeAtomic } from "../../core/files.ts";
import type { Mount } from "../../core/sandbox.ts";
import { probeFileSystem } from "../../host/file-system.ts";
import { type Check, fail, pass, warn } from "../check.ts";
import type { Shell } from "../container.ts";
import { type Probes, seconds } from "./run.ts";

// What one running container sees of the host's folders, laid out as a session's are.

export const OTHER_SHARING = "Restart the engine, or choose another kind of file sharing in its settings.";
const POLL_MS = 50;
const SPEED = { files: 200, slowMs: 1000, slowRatio: 3 };

export interface Share {
  folder: string;
  sh: Shell;
  /** How long a change may take to show on the other side. */
  patienceMs: number;
}

/** Writes the files that the probes start from, and returns the mounts for them. */
export function layOutShare(folder: string): Mount[] {
  const files = [
    "work/.git",
    "work/grown",
    "work/replaced",
    "work/removed",
    "notes/kept",
    "notes/local/kept",
  ];
  for (const file of files) writeAtomic(join(folder, file), "old");
  writeAtomic(join(folder, "mask"), "mask");
  makeDirectory(join(folder, "local"));
  const bind = (from: string, target: string, readOnly = false): Mount => ({
    kind: "bind",
    source: join(folder, from),
    target,
    readOnly,
  });
  return [
    bind("work", "/work"),
    bind("mask", "/work/.git", true),
    bind("notes", "/notes", true),
    bind("local", "/notes/local"),
  ];
}

/** How long it took until `holds` did, or undefined if it never did. */
async function timeUntil({ patienceMs }: Share, holds: () => boolean | Promise<boolean>) {
  const start = performance.now();
  while (!(await holds())) {
    if (performance.now() - start > patienceMs) return undefined;
    await sleep(POLL_MS);
  }
  return performance.now() - start;
}

const arrives = (share: Share, file: string) =>
  timeUntil(share, () => readText(join(share.folder, file)) === "new\n");

async function writes(share: Share): Promise<Check> {
  await share.sh("cd /work; echo new >draft; mv draft written");
  const delay = await arrives(share, "work/written");
  if (delay === undefined)
    return fail("share-writes", `a container's file never reached the host\n${OTHER_SHARING}`);
  const { uid } = lstatSync(join(share.folder, "work/written"));
  return uid === process.getuid?.()
    ? pass("share-writes", `a container's file was on the host after ${seconds(delay)}, and is yours`)
    : fail("share-writes", `a container's file belongs to uid ${uid}, who is not you\nSee docs/engines.md.`);
}

/** The container reads each file first, so that a cache has it. */
async function changes(share: Share): Promise<Check> {
  const read = () =>
    share.sh("cd /work; for file in grown replaced removed added; do cat $file || echo; done 2>&-");
  const at = (file: string) => join(share.folder, "work", file);
  await read();
  appendFileSync(at("grown"), "er");
  writeAtomic(at("replaced"), "new");
  removeFile(at("removed"));
  writeFileSync(at("added"), "added");
  const delay = await timeUntil(share, async () => (await read()) === "oldernew\nadded");
  return delay === undefined
    ? fail(
        "share-changes",
        `the host's changes did not show in ${seconds(share.patienceMs)}\n${OTHER_SHARING}`,
      )
    : pass("share-changes", `a longer, a replaced, a removed and a new file showed after ${seconds(delay)}`);
}

/** Git is told what the host's file system does, and the history is shared through hard links. */
async function links({ folder, sh }: Share): Promise<Check> {
  const at = (file: string) => join(folder, "work", file);
  linkSync(join(folder, "notes/kept"), at("hard"));
  symlinkSync("hard", at("soft"));
  const said = await sh(`cd /work; : >Script; chmod 700 Script; ln -s ../nowhere dangling
    test "$(cat hard)" = old || echo "the host's hard links"
    test -L soft || echo "the host's symbolic links"
    test -e script && echo ignores || echo keeps`);
  const lost = said.split("\n");
  const ignoresCase = lost.pop() === "ignores";
  if (ignoresCase !== probeFileSystem(folder).ignoresCase) lost.push("the host's rule for the case of names");
  if (!(lstatSync(at("Script")).mode & 0o100)) lost.push("a container's modes");
  if (!lstatSync(at("dangling")).isSymbolicLink()) lost.push("a container's symbolic links");
  return lost.length > 0
    ? fail("share-links", `the share loses ${lost.join(", ")}\n${OTHER_SHARING}`)
    : pass("share-links", "links, modes and the case of names are the same on both sides");
}

/** GNU tar first makes such a link as a file of mode 000, which some shares cannot open. */
async function tar({ sh }: Share): Promise<Check> {
  const said =
    await sh(`cd "$(mktemp -d)"; mkdir -p tree/bin; echo linked >tree/file; ln -s ../file tree/bin/link
    tar -c tree | tar -x --no-same-owner -C /work 2>&1 || :; cat /work/tree/bin/link 2>&1 || :`);
  return said === "linked"
    ? pass("share-tar", "GNU tar unpacks a link that starts with ../")
    : warn("share-tar", `GNU tar cannot unpack a link that starts with ../ into a worktree\n${said}`);
}

async function speed({ sh }: Share): Promise<Check> {
  const timeIn = async (parent: string) =>
    Number(
      await sh(`cd "$(mktemp -d -p ${parent})"; start=$(date +%s%3N)
        for file in $(seq ${SPEED.files}); do echo $file >$file; done; cat ./* >/dev/null
        echo $(($(date +%s%3N) - start))`),
    );
  const [own, shared] = [await timeIn("/tmp"), await timeIn("/work")];
  const figures = `${SPEED.files} files took ${shared} ms to write and read, and ${own} ms on the container's own disk`;
  const isSlow = shared > SPEED.slowMs && shared > own * SPEED.slowRatio;
  return isSlow ? warn("share-speed", figures) : pass("share-speed", figures);
}

async function readOnly({ sh }: Share): Promise<Check> {
  return (await sh("cat /notes/kept; touch /notes/added 2>&- && echo written || :")) === "old"
    ? pass("read-only", "a read-only mount can be read, and refuses a write")
    : fail(
        "read-only",
        "a read-only mount took a write, so an agent could change its own rules\nUse another engine.",
      );
}

/** It comes last, since a share drops these when their parent changes. */
async function nested(share: Share): Promise<Check> {
  writeFileSync(join(share.folder, "work/.git"), "rewritten");
  writeFileSync(join(share.folder, "notes/other"), "");
  const mask =
    await share.sh(`ls /work /notes >/dev/null; cat /work/.git; touch /work/.git 2>&- && echo written || :
    (echo new >/notes/local/note) 2>&- || :`);
  if (mask !== "mask")
    return fail(
      "nested-mounts",
      `the read-only mount over /work/.git was dropped, which would expose the worktree's link to your repository\n${OTHER_SHARING}`,
    );
  return (await arrives(share, "local/note")) === undefined
    ? fail(
        "nested-mounts",
        `a writable folder in a read-only one was dropped, so no note could be saved\n${OTHER_SHARING}`,
      )
    : pass("nested-mounts", "a file and a folder stay mounted inside other mounts while those change");
}

export const shareProbes = (share: Share): Probes => ({
  "share-writes": () => writes(share),
  "share-changes": () => changes(share),
  "share-links": () => links(share),
  "share-tar": () => tar(share),
  "share-speed": () => speed(share),
  "read-only": () => readOnly(share),
  "nested-mounts": () => nested(share),
});
