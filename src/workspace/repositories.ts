import { cpSync, symlinkSync } from "node:fs";
import { isAbsolute, join, posix, relative } from "node:path";
import { removeFile, writeAtomic } from "../core/files.ts";
import { GUEST } from "../core/paths.ts";
import type { Session } from "../core/session.ts";
import { inFolder, kindAt } from "../core/untrusted.ts";
import type { GitConfig } from "../git/config.ts";
import { FILTER_CONFIG } from "../git/filters/table.ts";
import {
  alternatesText,
  branchRef,
  configText,
  formatSettings,
  type GitSettings,
  historyOf,
  hostViewOf,
  usersObjects,
  WORK_DIR,
  writeFiles,
} from "../git/layout.ts";
import { rawOf } from "../git/raw.ts";

/** The two repositories that omh makes for a session: the host view and the sandbox's. */

export interface Shape {
  config: GitConfig;
  sparse: string | undefined;
  /** Any id of the user's repository. */
  likeId: string;
  /** From `settingsOfWorktree`. */
  fileSystem: GitSettings;
  isPublic?: boolean | undefined;
}

/** A remote that never answers, for git to believe has the objects that a partial clone lacks. */
export const NO_PROMISOR = { "remote.unreachable.promisor": "true", "remote.unreachable.url": "/dev/null" };

/** Points the host view at the checkout, where that is now. */
export function linkHostView(session: Session): void {
  const { gitDir, objects } = hostViewOf(session);
  writeAtomic(
    join(objects, "info/alternates"),
    alternatesText([usersObjects(session), historyOf(session, "objects")]),
  );
  removeFile(join(gitDir, "shallow"));
  symlinkSync(join(session.repo.commonDir, "shallow"), join(gitDir, "shallow"));
}

/** It keeps the objects and the index of a host view that is there. */
export function makeHostView(session: Session, { sparse, likeId, fileSystem }: Shape): void {
  const { gitDir } = hostViewOf(session);
  writeFiles(historyOf(session), { "objects/pack/": "" });
  writeFiles(gitDir, {
    HEAD: "ref: refs/none\n",
    "refs/": "",
    "objects/pack/": "",
    // An agent's attributes must not hide its changes from a diff.
    "info/attributes": "* !diff\n",
    ...(sparse !== undefined && { "info/sparse-checkout": sparse }),
    config: configText({
      ...formatSettings(likeId),
      ...fileSystem,
      "core.logAllRefUpdates": "false",
      "core.quotePath": "false",
      "core.safecrlf": "false",
      "core.compression": "1",
      "core.sparseCheckout": sparse === undefined ? undefined : "true",
      "checkout.workers": "0",
      "pack.useBitmaps": "false",
      "include.path": join(gitDir, FILTER_CONFIG),
    }),
  });
  linkHostView(session);
}

/** The project's hooks folder, if it is one that the worktree has too. */
function projectHooks(session: Session, config: GitConfig): string | undefined {
  const path = config.path("core.hookspath");
  const inside = path && relative(session.repo.root, path);
  return inside && !isAbsolute(inside) && !/^(\.\.|\.git)(\/|$)/.test(inside) ? inside : undefined;
}

/** Husky runs its tracked hooks through an untracked folder named `_`, which a new worktree lacks. */
export function copyHookHelpers(session: Session, config: GitConfig): string | undefined {
  const hooks = projectHooks(session, config);
  if (!hooks) return undefined;
  const helpers = posix.basename(hooks) === "_" ? hooks : `${hooks}/_`;
  const [kindHere, kindThere] = [session.repo.root, session.worktree].map((root) =>
    kindAt(root, rawOf(helpers)),
  );
  if (kindHere !== "folder" || kindThere) return undefined;
  const copy = (parent: string) =>
    cpSync(join(session.repo.root, helpers), `${parent}/_`, { recursive: true, verbatimSymlinks: true });
  inFolder(session.worktree, posix.dirname(helpers), copy, true);
  return helpers;
}

/** What makes the sandbox's git behave as the user's does. A stranger's code is not told who the user is. */
export function usersSettings({ config, sparse, isPublic, fileSystem }: Shape): GitSettings {
  const [name, email] = ["name", "email"].map(
    (key) => config.get(`author.${key}`) ?? config.get(`user.${key}`),
  );
  return {
    ...fileSystem,
    ...(name && email && !isPublic && { "user.name": name, "user.email": email }),
    ...(sparse !== undefined && {
      "core.sparseCheckout": "true",
      "core.sparseCheckoutCone": `${config.isOn("core.sparsecheckoutcone")}`,
    }),
    ...(config.isThin && NO_PROMISOR),
    "include.path": `${GUEST.history}/${FILTER_CONFIG}`,
  };
}

/** The sandbox's repository, with no commit yet. It is bare, and /work is its worktree. */
export function makeSandboxRepo(session: Session, shape: Shape): void {
  const { config, sparse, likeId } = shape;
  const head = `ref: ${branchRef(session)}\n`;
  writeFiles(session.sandboxRepo, {
    HEAD: head,
    "hooks/": "",
    "info/": "",
    "refs/": "",
    "objects/pack/": "",
    "objects/info/alternates": `${GUEST.history}/objects\n`,
    [`${WORK_DIR}/HEAD`]: head,
    [`${WORK_DIR}/commondir`]: "../..\n",
    [`${WORK_DIR}/gitdir`]: `${GUEST.work}/.git\n`,
    ...(sparse !== undefined && { [`${WORK_DIR}/info/sparse-checkout`]: sparse }),
    config: configText({
      ...formatSettings(likeId),
      "core.bare": "true",
      "core.logAllRefUpdates": "true",
      // The index was written on the host, where inode numbers and owners may differ.
      "core.checkStat": "minimal",
      "core.trustctime": "false",
      "core.hooksPath": projectHooks(session, config),
      ...usersSettings(shape),
    }),
  });
}
