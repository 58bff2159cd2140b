import type { GitHub } from "./connect.ts";
import { absentOn } from "./errors.ts";
import { at } from "./slug.ts";

export type Permission = "admin" | "write" | "read";

/** In the order of omh's preference. */
export const MERGE_METHODS = ["squash", "merge", "rebase"] as const;
export type MergeMethod = (typeof MERGE_METHODS)[number];

export interface Repository {
  defaultBranch: string;
  /** Those that its settings are not known to forbid. */
  mergeMethods: MergeMethod[];
  /** Undefined for an app's token, of which GitHub does not say. */
  mayPush: boolean | undefined;
}

export async function readRepository(github: GitHub, slug: string): Promise<Repository> {
  const { data } = await github.request("GET /repos/{owner}/{repo}", at(slug));
  const allows = {
    squash: data.allow_squash_merge,
    merge: data.allow_merge_commit,
    rebase: data.allow_rebase_merge,
  };
  return {
    defaultBranch: data.default_branch,
    mergeMethods: MERGE_METHODS.filter((method) => allows[method] !== false),
    mayPush: data.permissions?.push,
  };
}

/** Whose token it is. An app's token is nobody's, and is refused with 403. */
export async function whoAmI(github: GitHub): Promise<string | undefined> {
  return (await github.request("GET /user").catch(absentOn(403)))?.data.login;
}

/** `permission` folds maintain into write and triage into read, whereas `role_name` may be a custom role. */
export async function permissionOf(github: GitHub, slug: string, username: string): Promise<Permission> {
  const answer = await github
    .request("GET /repos/{owner}/{repo}/collaborators/{username}/permission", { ...at(slug), username })
    .catch(async (error) => {
      absentOn(404)(error);
      // A 404 means that there is no such user only if the repository itself can be seen.
      await readRepository(github, slug);
    });
  const permission = answer?.data.permission;
  return permission === "admin" || permission === "write" ? permission : "read";
}

export async function deleteBranch(github: GitHub, slug: string, branch: string): Promise<void> {
  await github
    .request("DELETE /repos/{owner}/{repo}/git/refs/{ref}", { ...at(slug), ref: `heads/${branch}` })
    .catch(absentOn(404, 422));
}

export async function tipOf(github: GitHub, slug: string, branch: string): Promise<string | undefined> {
  const answer = await github
    .request("GET /repos/{owner}/{repo}/git/ref/{ref}", { ...at(slug), ref: `heads/${branch}` })
    .catch(absentOn(404));
  return answer?.data.object.sha;
}
