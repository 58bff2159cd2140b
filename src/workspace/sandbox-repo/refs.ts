import { existsSync, readdirSync } from "node:fs";
import { OmhError } from "../../core/errors.ts";
import type { Session } from "../../core/session.ts";
import { shellQuote } from "../../core/text.ts";
import { inFolder, readUntrusted } from "../../core/untrusted.ts";
import { WORK_DIR } from "../../git/layout.ts";

/** The sandbox's refs, read as plain files. Host git is never pointed at its repository. */

const ID = /^[0-9a-f]{40}([0-9a-f]{24})?$/;
const MAX_REFS = 20_000;

export const TURN_REF = "refs/omh/turn";
export const START_REF = "refs/omh/start";

export const textAt = (session: Session, path: string) =>
  readUntrusted(session.sandboxRepo, path)?.toString().trim();

export const namesIn = (session: Session, folder: string) =>
  inFolder(session.sandboxRepo, folder, (name) => readdirSync(name, { withFileTypes: true })) ?? [];

/** A command that the user can paste, which runs in the sandbox and not on the host. */
export const inSandbox = ({ id }: Session, script: string): string =>
  `omh ${id} shell -c ${shellQuote(script)}`;

export function takeFilesInstead({ id }: Session): string {
  return `take the files as they stand: omh ${id} commit -m <message>`;
}

function unreadable(session: Session, why: string): OmhError {
  return new OmhError(
    "repository_damaged",
    `the sandbox's repository of ${session.id} cannot be read: ${why}`,
    {
      remedy: `You can still ${takeFilesInstead(session)}`,
    },
  );
}

export function packedRefs(session: Session): Map<string, string> {
  const entries = (textAt(session, "packed-refs") ?? "").matchAll(/^([0-9a-f]{40,64}) (.+)$/gm);
  return new Map([...entries].map(([, id = "", name = ""]) => [name, id]));
}

export function readSandboxRef(session: Session, name: string): string | undefined {
  const id = textAt(session, name) ?? packedRefs(session).get(name);
  if (id !== undefined && !ID.test(id)) throw unreadable(session, "one of its refs is damaged");
  return id;
}

export interface Head {
  commit: string;
  /** Undefined when HEAD is detached. */
  ref: string | undefined;
}

export function readHead(session: Session): Head {
  if (!existsSync(session.sandboxRepo)) throw unreadable(session, "it is gone");
  const head = textAt(session, `${WORK_DIR}/HEAD`) ?? "";
  if (ID.test(head)) return { commit: head, ref: undefined };
  const ref = /^ref: (refs\/heads\/.+)$/.exec(head)?.[1];
  const commit = ref && readSandboxRef(session, ref);
  if (!commit) throw unreadable(session, "its HEAD names no commit");
  return { commit, ref };
}

/** What each ref that has a file holds. */
export function looseRefs(session: Session): Map<string, string> {
  const refs = new Map<string, string>();
  const folders = ["refs"];
  for (const folder of folders) {
    for (const entry of namesIn(session, folder)) {
      const path = `${folder}/${entry.name}`;
      if (entry.isDirectory()) folders.push(path);
      else if (!path.endsWith(".lock")) refs.set(path, textAt(session, path) ?? "");
      if (refs.size + folders.length > MAX_REFS) throw unreadable(session, `it has over ${MAX_REFS} refs`);
    }
  }
  return refs;
}

/** /work, and each worktree that the agent added, by the folder that git keeps for it. */
const worktreeFolders = (session: Session) =>
  namesIn(session, "worktrees").map(({ name }) => `worktrees/${name}`);

export const checkedOutRefs = (session: Session): string[] =>
  worktreeFolders(session).flatMap(
    (folder) => /^ref: (.+)/.exec(textAt(session, `${folder}/HEAD`) ?? "")?.[1] ?? [],
  );

/** Where, inside the sandbox, the agent has added worktrees. */
export const addedWorktrees = (session: Session): string[] =>
  worktreeFolders(session)
    .filter((folder) => folder !== WORK_DIR)
    .map((folder) => textAt(session, `${folder}/gitdir`)?.replace(/\/\.git$/, "") ?? folder);

/** Every ref but omh's own, with each stash and the HEAD of each worktree. */
export function readSandboxRefs(session: Session): Map<string, string> {
  const refs = new Map([...packedRefs(session), ...looseRefs(session)]);
  for (const [at, { to }] of reflog(session, "logs/refs/stash").reverse().entries())
    refs.set(`stash@{${at}}`, to);
  for (const folder of worktreeFolders(session))
    refs.set(`${folder}/HEAD`, textAt(session, `${folder}/HEAD`) ?? "");
  // Only its own file remembers what `git pull --autostash` has put away.
  for (const file of ["MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash"])
    refs.set(file, textAt(session, `${WORK_DIR}/${file}`) ?? "");
  const isAgents = ([name, id]: [string, string]) => ID.test(id) && !/^refs\/(omh\/|stash$)/.test(name);
  return new Map([...refs].filter(isAgents));
}

function reflog(session: Session, path: string): { from: string; to: string; action: string }[] {
  const entries = (textAt(session, path) ?? "").matchAll(/^([0-9a-f]+) ([0-9a-f]+) [^\t\n]*\t?(.*)$/gm);
  return [...entries].map(([, from = "", to = "", action = ""]) => ({ from, to, action }));
}

/** Commits that were made on a detached HEAD and then left, which only the reflog remembers. */
export function leftBehind(session: Session): string[] {
  let hasCommitted = false;
  return reflog(session, `${WORK_DIR}/logs/HEAD`).flatMap(({ from, action }) => {
    const isLeft = hasCommitted && action.startsWith(`checkout: moving from ${from} `);
    hasCommitted = action.startsWith("commit") || (hasCommitted && !action.startsWith("checkout:"));
    return isLeft ? [from] : [];
  });
}

export type Operation = "rebase" | "merge" | "cherry-pick" | "revert";

const UNFINISHED: [file: string, Operation][] = [
  ["rebase-merge", "rebase"],
  ["rebase-apply", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
];

/** What git in the sandbox is in the middle of. */
export function readOperation(session: Session): Operation | undefined {
  const names = namesIn(session, WORK_DIR).map(({ name }) => name);
  return UNFINISHED.find(([file]) => names.includes(file))?.[1];
}

/** The ids in one of the files that git keeps beside HEAD, such as MERGE_HEAD. */
export function readIds(session: Session, file: string): string[] {
  return (textAt(session, `${WORK_DIR}/${file}`) ?? "").split("\n").filter((line) => ID.test(line));
}
