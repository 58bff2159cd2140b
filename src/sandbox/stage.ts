import {
  cpSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { makeDirectory, readText, removeAll, writeAtomic } from "../core/files.ts";
import { shipped } from "../core/paths.ts";
import type { Mount } from "../core/sandbox.ts";
import { prepareHome } from "../harness/home.ts";
import { inHome } from "../home/layout.ts";
import type { Planned } from "./backend.ts";
import type { StagedFile } from "./plan/part.ts";

type Bind = Mount & { kind: "bind" };

export function guestDirectory(): string {
  return inHome.guestPrograms(readFileSync(shipped("dist", "guest.id"), "utf8"));
}

/** A copy, because the package may be where the engine cannot mount it, and an upgrade replaces it. */
function stageGuest(): void {
  const directory = guestDirectory();
  if (existsSync(directory)) return;
  const draft = `${directory}.${process.pid}.tmp`;
  makeDirectory(dirname(directory));
  cpSync(shipped("dist", "guest"), draft, { recursive: true });
  try {
    renameSync(draft, directory);
  } catch (error) {
    removeAll(draft);
    if (!existsSync(directory)) throw error;
  }
}

export function stageFiles(files: StagedFile[]): void {
  for (const { path, content, mode } of files) {
    if (readText(path) !== content) writeAtomic(path, content, mode);
  }
}

/** Brings the host's side of the mounts up to date. Safe while the sandbox runs. */
export async function stageProfile({ session, plan, input }: Planned): Promise<void> {
  stageGuest();
  stageFiles(plan.files);
  const { env: keys, login } = input.credential;
  const hasLoginOutside = login?.kept.inside === false;
  await prepareHome(session, input.adapter, input.profile, { keys, hasLoginOutside }, input.standIn);
}

/** Whatever is in the way is moved aside and never followed: a sandbox may have put it there. */
function place(path: string, kind: "directory" | "file"): void {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (kind === "directory" ? found?.isDirectory() : found?.isFile()) return;
  if (found) renameSync(path, `${path}.moved-${Date.now()}`);
  if (kind === "directory") mkdirSync(path);
  else writeFileSync(path, "", { flag: "wx" });
}

function placeMountpoint(mount: Mount, outer: Bind): void {
  const isFile = mount.kind === "bind" && !statSync(mount.source).isDirectory();
  const names = mount.target.slice(outer.target.length + 1).split("/");
  for (const depth of names.keys()) {
    const isLast = depth === names.length - 1;
    place(join(outer.source, ...names.slice(0, depth + 1)), isLast && isFile ? "file" : "directory");
  }
}

/** The engine would make missing sources and mountpoints as root. Only while the sandbox is not running. */
export function stageMounts(mounts: Mount[]): void {
  for (const mount of mounts) {
    if (mount.kind === "bind" && !existsSync(mount.source)) makeDirectory(mount.source);
  }
  const innermostFirst = mounts.toSorted((a, b) => b.target.length - a.target.length);
  for (const mount of mounts) {
    const outer = innermostFirst.find(({ target }) => mount.target.startsWith(`${target}/`));
    if (outer?.kind === "bind") placeMountpoint(mount, outer);
  }
}
