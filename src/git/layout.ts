import { constants, copyFileSync, mkdirSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeFile } from "../core/files.ts";
import { GUEST } from "../core/paths.ts";
import type { Session } from "../core/session.ts";
import { hashNameOf } from "./objects.ts";
import type { GitLocation } from "./run.ts";

/** /work is a linked worktree of the sandbox's bare repository, so that `git worktree list` names it. */
export const WORK_DIR = "worktrees/work";
export const MASK = `gitdir: ${GUEST.sandboxRepo}/${WORK_DIR}\n`;

export const branchRef = (session: Session): string => `refs/heads/${session.branch}`;
export const carryStage = (session: Session): string => join(session.run, "carry");

export const registrationOf = (session: Session): string =>
  join(session.repo.commonDir, "worktrees", `omh-${session.id}`);

/**
 * The repository through which the host looks at a session. omh alone writes it, it reads none of the user's
 * configuration and so knows none of their filters, drivers or hooks, and it borrows their objects without adding to them.
 */
export function hostViewOf(session: Session): GitLocation & { objects: string; index: string } {
  const gitDir = join(session.run, "git");
  return { gitDir, objects: join(gitDir, "objects"), index: join(gitDir, "index") };
}

/** What the sandbox has been given of the user's repository. Only omh writes it; it is mounted at /omh/history. */
export const historyOf = (session: Session, ...path: string[]): string =>
  join(session.run, "history", ...path);

export const usersObjects = ({ repo }: Session): string => join(repo.commonDir, "objects");

/** Writes files below a folder that no sandbox can write yet. */
export function writeFiles(root: string, files: Record<string, string>): void {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(path.endsWith("/") ? join(root, path) : dirname(join(root, path)), { recursive: true });
    if (!path.endsWith("/")) writeFileSync(join(root, path), content);
  }
}

const escaped = (value: string) => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export type GitSettings = Record<string, string | undefined>;

/** What a new repository must be told to hold objects with ids like this one. */
export function formatSettings(someId: string): GitSettings {
  return someId.length === 64
    ? { "core.repositoryformatversion": "1", "extensions.objectformat": hashNameOf(someId) }
    : { "core.repositoryformatversion": "0" };
}

export function configText(settings: GitSettings): string {
  const sections = new Map<string, string>();
  for (const [key, value] of Object.entries(settings)) {
    const [, group, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/s.exec(key) ?? [];
    const section = subsection === undefined ? `${group}` : `${group} ${escaped(subsection)}`;
    if (value === undefined) continue;
    sections.set(section, `${sections.get(section) ?? `[${section}]\n`}\t${name} = ${escaped(value)}\n`);
  }
  return [...sections.values()].join("");
}

export function alternatesText(folders: string[]): string {
  return folders.map((folder) => `${escaped(folder)}\n`).join("");
}

/** Git trusts only the entries that are older than their index, so a copy must not look newer than it is. */
export function copyIndex(from: string, to: string): void {
  const { atime, mtime } = statSync(from);
  const draft = `${to}.${process.pid}.tmp`;
  removeFile(draft);
  copyFileSync(from, draft, constants.COPYFILE_EXCL);
  utimesSync(draft, atime, mtime);
  renameSync(draft, to);
}

/** Git with no work tree cannot read again the entries that are as new as their index, so it keeps its time. */
export async function editIndex(index: string, edit: () => Promise<unknown>): Promise<void> {
  const before = statSync(index, { throwIfNoEntry: false });
  await edit();
  if (before) utimesSync(index, before.atime, before.mtime);
}
