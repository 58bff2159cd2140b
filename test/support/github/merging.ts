// When GitHub lets a pull request merge, and what each method leaves on the base.
import type { HostedRepo } from "./repository.ts";

const PASSES = ["success", "neutral", "skipped"];

/** Whether each status and check on a commit has passed, by name. Only the last of a name counts. */
function resultsOn(repo: HostedRepo, commit: string): Map<string, boolean> {
  const statuses = repo.statuses.filter(({ sha }) => sha === commit);
  const runs = repo.checkRuns.filter(({ head_sha }) => head_sha === commit);
  return new Map([
    ...statuses.map(({ context, state }) => [context, state === "success"] as const),
    ...runs.map(({ name, conclusion }) => [name, PASSES.includes(conclusion ?? "")] as const),
  ]);
}

/** The first rule of the base that is not met, with the `mergeable_state` that it causes. */
export function unmetRule(repo: HostedRepo, pull: any): { state: string; message: string } | undefined {
  if (typeof repo.protection !== "object") return undefined;
  const { strict, contexts, approvals = 0 } = repo.protection;
  const results = resultsOn(repo, pull.sha);
  const unmet = contexts.find((name) => !results.get(name));
  if (unmet) return { state: "blocked", message: `Required status check "${unmet}" is expected.` };
  const given = repo.reviews.filter(
    ({ pull: number, state, author }) =>
      number === pull.number && state === "APPROVED" && author in repo.roles,
  );
  if (given.length < approvals)
    return { state: "blocked", message: `At least ${approvals} approving review is required.` };
  const isBehind = strict && repo.tryGit(["merge-base", "--is-ancestor", pull.base, pull.sha]) === undefined;
  return isBehind ? { state: "behind", message: "Head branch is out of date" } : undefined;
}

/** It is the same for every token, whatever that token may bypass. */
export function mergeState(repo: HostedRepo, pull: any, mergeable: boolean | null): string {
  if (mergeable === null) return "unknown";
  if (!mergeable) return "dirty";
  if (pull.draft) return "draft";
  const isStable = [...resultsOn(repo, pull.sha).values()].every(Boolean);
  return unmetRule(repo, pull)?.state ?? (isStable ? "clean" : "unstable");
}

/** Returns the base's new tip. */
export function mergeCommits(repo: HostedRepo, pull: any, method: string, tree: string): string {
  const commit = (of: string, message: string, ...parents: string[]) =>
    repo.git(["commit-tree", ...parents.flatMap((parent) => ["-p", parent]), "-m", message, of]);
  if (method === "squash") return commit(tree, `${pull.title} (#${pull.number})`, pull.base);
  if (method === "merge") return commit(tree, `Merge pull request #${pull.number}`, pull.base, pull.sha);
  const own = repo.git(["rev-list", "--reverse", `${pull.base}..${pull.sha}`]).split("\n");
  return own.reduce(
    (parent, one) =>
      commit(
        repo.git(["merge-tree", "--write-tree", pull.base, one]),
        repo.git(["log", "-1", "--format=%B", one]),
        parent,
      ),
    pull.base,
  );
}
