import { lstatSync, mkdtempSync, realpathSync, renameSync, statSync } from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { pack } from "tar-fs";
import { ignored } from "../core/debug.ts";
import { isOmhError, messageOf, OmhError } from "../core/errors.ts";
import { GUEST } from "../core/paths.ts";
import { removeTree } from "../core/remove.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Session } from "../core/session.ts";
import { lastLines } from "../core/text.ts";
import { finish } from "../engine/exec.ts";
import { call } from "../sandbox/call.ts";
import { guestOf } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { startSandbox } from "../session/launch/launch.ts";
import { unpackUntrusted } from "./unpack.ts";

export interface Copied {
  to: string;
  /** Links, devices and git's own folders, which never come out of a sandbox. */
  skipped: string[];
}

/** The top entry's name in an archive, so that the sandbox never chooses a name on the host. */
const ITEM = "item";

/** A relative path is in /work. A slash at the end stays, since it means "into this folder". */
export function guestPath(path: string): string {
  const expanded = path.replace(/^~(?=\/|$)/, GUEST.home);
  return posix.isAbsolute(expanded) ? expanded : posix.join(GUEST.work, expanded);
}

function taken(path: string): OmhError {
  return new OmhError("already_exists", `${path} already exists`, {
    remedy: "Choose another name. A file, but never a folder, can be replaced: add --force",
  });
}

function failed(path: string, words: string): OmhError {
  return new OmhError("file_error", `could not copy ${path}`, {
    evidence: lastLines(words, 5),
    remedy:
      "Check both paths. One in the sandbox begins with a colon, and is in /work unless it is absolute.",
  });
}

function requireSource(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (stats?.isFile() || stats?.isDirectory()) return realpathSync(path);
  throw failed(path, "there is no such file or folder on this machine");
}

async function copyIn(sandbox: Sandbox, from: string, destination: string, force: boolean): Promise<Copied> {
  const source = requireSource(from);
  const guest = guestOf(sandbox);
  const failure = (words: string) => failed(from, words);
  const name = basename(resolve(from));
  const { path: to, isTaken } = await call(guest, "placeCopy", { name, destination }, { failure });
  if (isTaken && !force) throw taken(to);

  const top = basename(source);
  const archive = Readable.from(
    pack(dirname(source), {
      entries: [top],
      map: (header) => ({ ...header, name: ITEM + header.name.slice(top.length) }),
    }),
  );
  const input = new PassThrough();
  let unread: unknown;
  archive.on("error", (error) => {
    unread = error;
    // Tar would take a clean end between two files for the whole archive.
    input.end(Buffer.alloc(1024, "!"));
  });
  archive.pipe(input);
  const unfinished = (words: string) => failure(unread ? messageOf(unread) : words);
  try {
    await call(guest, "copyIn", { path: to, entry: ITEM }, { input, failure: unfinished });
  } finally {
    archive.destroy();
  }
  if (unread) throw unfinished("");
  return { to, skipped: [] };
}

/** Where a copy of `from` would go on the host. It throws if that would replace something unasked. */
function hostTarget(from: string, destination: string, force: boolean): string {
  const isInto = destination.endsWith("/") || statSync(destination, { throwIfNoEntry: false })?.isDirectory();
  const to = resolve(destination, isInto ? posix.basename(posix.resolve(from)) : "");
  const existing = lstatSync(to, { throwIfNoEntry: false });
  if (existing && (!force || existing.isDirectory())) throw taken(to);
  if (!statSync(dirname(to), { throwIfNoEntry: false })) throw failed(from, `${dirname(to)} does not exist`);
  return to;
}

/** The copy appears whole or not at all. */
async function copyOut(sandbox: Sandbox, from: string, destination: string, force: boolean): Promise<Copied> {
  const to = hostTarget(from, destination, force);
  const draft = mkdtempSync(join(dirname(to), ".omh-cp-"));
  try {
    const program = await call(guestOf(sandbox), "copyOut", { path: from, entry: ITEM });
    const outcome = finish({ ...program, stdout: Readable.from([]) }, { holdsInput: true });
    outcome.catch(ignored);
    const skipped = await unpackUntrusted(program.stdout, draft).catch((error) => {
      program.close();
      throw isOmhError(error) ? error : failed(from, messageOf(error));
    });
    const { code, stderr } = await outcome;
    if (code !== 0) throw failed(from, stderr);
    if (!lstatSync(join(draft, ITEM), { throwIfNoEntry: false }))
      throw failed(from, "it is not a file or a folder");
    renameSync(join(draft, ITEM), hostTarget(from, destination, force));
    return { to, skipped: skipped.map((name) => name.replace(ITEM, () => basename(to))) };
  } finally {
    await removeTree(draft);
  }
}

export interface CopyRequest {
  /** Whether `from` is the path in the sandbox. Otherwise `to` is. */
  outward: boolean;
  from: string;
  to: string;
  force: boolean;
  dryRun: boolean;
}

/** The host's side is checked first, so that a mistyped path starts no sandbox. */
export async function copy(session: Session, request: CopyRequest, reporter: Reporter): Promise<Copied> {
  const { outward, from, to, force, dryRun } = request;
  if (!outward) requireSource(from);
  const planned = outward ? hostTarget(from, to, force) : to;
  if (dryRun) return { to: planned, skipped: [] };
  return (outward ? copyOut : copyIn)(await startSandbox(session, reporter), from, to, force);
}
