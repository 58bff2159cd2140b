import { shaped } from "./description.ts";
import { mergeCommits, mergeState, unmetRule } from "./merging.ts";
import { type HostedRepo, user } from "./repository.ts";

export interface Asked {
  repo: HostedRepo;
  path: Record<string, string>;
  query: Record<string, string>;
  body: any;
}

/** An array is paged. With `wrap`, the page goes under that key, beside `total_count`. */
export type Reply = [status: number, body?: any, wrap?: string];

const no = (status: number, message: string): Reply => [status, { message, documentation_url: "" }];
export const NOT_FOUND = no(404, "Not Found");
const UPGRADE = no(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.");
const isAdmin = (repo: HostedRepo) => repo.roles["omh-bot"] === "admin";
const FOLDED: Record<string, string> = { admin: "admin", maintain: "write", write: "write", triage: "read" };

const pullOf = ({ repo, path }: Asked) => repo.pulls.find(({ number }) => `${number}` === path.pull_number);

/** With `pull.lag`, the verdict is that many readings old. */
function mergeability(repo: HostedRepo, pull: any) {
  const mergeable = "mergeable" in pull ? pull.mergeable : repo.mergedTree(pull) !== undefined;
  pull.verdicts = [mergeState(repo, pull, mergeable), ...(pull.verdicts ?? [])].slice(0, 1 + (pull.lag ?? 0));
  return { mergeable, mergeable_state: pull.verdicts.at(-1) };
}

function pullBody(repo: HostedRepo, pull: any, schema = "pull-request") {
  const { number, title, body, state, draft, merged_at, ref, sha, base, fork, author } = repo.follow(pull);
  const updates = repo.reviews.filter((one) => one.pull === number).length + repo.commentsOn(number).length;
  return shaped(schema, {
    ...{ number, title, body, state, draft, merged_at, user: user(author) },
    html_url: `https://github.example/${repo.slug}/pull/${number}`,
    updated_at: new Date(updates * 1000).toISOString(),
    head: { ref, sha, repo: { full_name: fork ? "stranger/fork" : repo.slug } },
    base: { ref: base, repo: { full_name: repo.slug } },
    ...(schema === "pull-request" && mergeability(repo, pull)),
  });
}

function comparison(repo: HostedRepo, range: string) {
  const [behind_by, ahead_by] = repo
    .git(["rev-list", "--left-right", "--count", range])
    .split("\t")
    .map(Number);
  const files = repo
    .git(["diff", range])
    .split(/^diff --git /m)
    .slice(1)
    .map((text) => ({ filename: / b\/(.*)/.exec(text)![1], patch: text.slice(text.indexOf("@@")) }));
  return { behind_by, ahead_by, files };
}

function merge(asked: Asked): Reply {
  const { repo, body } = asked;
  const pull = repo.follow(pullOf(asked));
  if (body.sha && body.sha !== pull.sha)
    return no(409, "Head branch was modified. Review and try the merge again.");
  const tree = pull.state === "open" && !pull.draft && repo.mergedTree(pull);
  if (!tree) return no(405, "Pull Request is not mergeable");
  const method = body.merge_method ?? "merge";
  if (!repo.mergeMethods.includes(method))
    return no(405, `${method} merges are not allowed on this repository.`);
  const unmet = !isAdmin(repo) && unmetRule(repo, pull);
  if (unmet) return no(405, unmet.message);
  const sha = mergeCommits(repo, pull, method, tree);
  repo.git(["update-ref", `refs/heads/${pull.base}`, sha]);
  Object.assign(pull, { state: "closed", merged_at: repo.now() });
  return [200, { sha, merged: true, message: "Pull Request successfully merged" }];
}

function review(asked: Asked): Reply {
  const { repo, body } = asked;
  const pull = pullOf(asked);
  const isShown = ({ path, line }: any) =>
    [
      ...repo
        .git(["diff", `${pull.base}...${body.commit_id}`, "--", path])
        .matchAll(/^@@ \S+ \+(\d+),?(\d*)/gm),
    ].some(([, start, count]) => line >= +start! && line < +start! + +(count || 1));
  if (!body.comments.every(isShown)) return no(422, "Line could not be resolved");
  repo.reviews.push({ ...body, pull: pull.number, author: "omh-bot", state: "COMMENTED" });
  return [200, reviewBody(repo.reviews.at(-1))];
}

const reviewBody = ({ author, state, commit_id, body = "" }: any) =>
  shaped("pull-request-review", { user: user(author), state, commit_id, body });
const statusBody = ({ sha: _, ...status }: any) => shaped("status", status);

/** Each key is a method and a path below /repos/{owner}/{repo}. The first that matches answers. */
export const ROUTES: Record<string, (asked: Asked) => Reply> = {
  "GET ": ({ repo }) => {
    const permissions = { push: FOLDED[repo.roles["omh-bot"]!] !== "read" };
    const allows = {
      allow_squash_merge: repo.mergeMethods.includes("squash"),
      allow_merge_commit: repo.mergeMethods.includes("merge"),
      allow_rebase_merge: repo.mergeMethods.includes("rebase"),
    };
    return [
      200,
      shaped("full-repository", { full_name: repo.slug, default_branch: "main", permissions, ...allows }),
    ];
  },
  "GET /collaborators/{username}/permission": ({ repo, path }) => {
    const role_name = repo.roles[path.username!] ?? "read";
    return [
      200,
      shaped("repository-collaborator-permission", { role_name, permission: FOLDED[role_name] ?? "read" }),
    ];
  },
  "GET /issues/comments": ({ repo, query }) => [
    200,
    repo.comments.filter((c) => c.updated_at >= (query.since ?? "")),
  ],
  "GET /issues/{issue_number}/comments": ({ repo, path }) => [200, repo.commentsOn(+path.issue_number!)],
  "POST /issues/{issue_number}/comments": ({ repo, path, body }) =>
    body.body.length > 65_536
      ? no(422, "Body is too long (maximum is 65536 characters)")
      : [201, repo.comment(+path.issue_number!, body.body, "omh-bot")],
  "POST /issues/comments/{comment_id}/reactions": ({ repo, path, body: { content } }) => {
    const comment = +path.comment_id!;
    if (!repo.comments.some(({ id }) => id === comment)) return NOT_FOUND;
    const isNew = !repo.reactions.some((other) => other.comment === comment && other.content === content);
    if (isNew) repo.reactions.push({ comment, content });
    return [isNew ? 201 : 200, shaped("reaction", { content })];
  },
  "GET /issues": ({ repo, query }) => [
    200,
    repo.issues.filter(({ state }) => state === query.state).map((issue) => shaped("issue", issue)),
  ],
  "POST /issues": ({ repo, body }) => [201, shaped("issue", repo.openIssue(body))],
  "PATCH /issues/{issue_number}": ({ repo, path, body }) => [
    200,
    shaped("issue", Object.assign(repo.issues[+path.issue_number! - 1], body)),
  ],
  "GET /pulls": ({ repo, query }) => [
    200,
    repo.pulls
      .filter(({ state }) => state === query.state)
      .filter(({ ref, fork }) =>
        [undefined, `${fork ? "stranger" : repo.slug.split("/")[0]}:${ref}`].includes(query.head),
      )
      .map((pull) => pullBody(repo, pull, "pull-request-simple")),
  ],
  "POST /pulls": ({ repo, body: { head, ...fields } }) => {
    const ref = head.split(":").at(-1);
    const isTaken = repo.pulls.some((pull) => pull.branch === ref && pull.state === "open");
    if (
      isTaken ||
      !repo.tip(ref) ||
      !repo.tip(fields.base) ||
      !comparison(repo, `${fields.base}...${ref}`).ahead_by
    )
      return no(422, "Validation Failed");
    return [201, pullBody(repo, repo.openPull(ref, { ...fields, author: "omh-bot" }))];
  },
  "GET /pulls/{pull_number}": (asked) =>
    pullOf(asked) ? [200, pullBody(asked.repo, pullOf(asked))] : NOT_FOUND,
  "PUT /pulls/{pull_number}/merge": merge,
  "GET /pulls/{pull_number}/reviews": ({ repo, path }) => [
    200,
    repo.reviews.filter(({ pull }) => pull === +path.pull_number!).map(reviewBody),
  ],
  "POST /pulls/{pull_number}/reviews": review,
  "GET /compare/{basehead}": ({ repo, path }) => [
    200,
    shaped("commit-comparison", comparison(repo, path.basehead!)),
  ],
  "GET /commits/{ref}/statuses": ({ repo, path }) => [
    200,
    repo.statuses
      .filter(({ sha }) => sha === path.ref)
      .map(statusBody)
      .reverse(),
  ],
  "POST /statuses/{sha}": ({ repo, path, body }) => {
    repo.statuses.push({ sha: path.sha, ...body });
    return body.description.length > 140 ? no(422, "Validation Failed") : [201, statusBody(body)];
  },
  "GET /commits/{ref}/check-runs": ({ repo, path }) => {
    if (repo.isTokenFineGrained) return no(403, "Resource not accessible by personal access token");
    const runs = repo.checkRuns.map((run, id) => {
      const app = run.check_suite ? { id: 1, slug: "github-actions" } : { id: 2, slug: "other-ci" };
      return shaped("check-run", { id, app, check_suite: { id: 0 }, ...run });
    });
    return [200, runs.filter(({ head_sha }) => head_sha === path.ref).reverse(), "check_runs"];
  },
  "GET /actions/runs": ({ repo, query }) => [
    200,
    repo.workflowRuns
      .filter(({ head_sha }) => head_sha === query.head_sha)
      .map((run) => shaped("workflow-run", run))
      .reverse(),
    "workflow_runs",
  ],
  "GET /actions/runs/{run_id}/jobs": ({ repo, path }) => {
    const { check_suite_id } = repo.workflowRuns.find(({ id }) => id === +path.run_id!);
    const jobs = repo.checkRuns.filter(({ check_suite }) => check_suite?.id === check_suite_id);
    return [200, jobs.map(({ check_suite: _, ...job }) => shaped("job", job)), "jobs"];
  },
  "GET /actions/workflows": ({ repo }) => [
    200,
    repo.workflows.map((name) => shaped("workflow", { name, state: "active" })),
    "workflows",
  ],
  "GET /branches/{branch}/protection": ({ repo }) => {
    if (!isAdmin(repo)) return NOT_FOUND;
    if (repo.protection === "free plan") return UPGRADE;
    if (repo.protection === "none") return no(404, "Branch not protected");
    const { approvals: required_approving_review_count, ...required_status_checks } = repo.protection;
    const reviews = required_approving_review_count && {
      required_pull_request_reviews: { required_approving_review_count },
    };
    return [200, shaped("branch-protection", { required_status_checks, ...reviews })];
  },
  "GET /rules/branches/{branch}": ({ repo }) =>
    repo.protection === "free plan" ? UPGRADE : [200, repo.rules],
  "GET /git/ref/{ref}": ({ repo, path }) => {
    const sha = repo.tip(path.ref!.replace("heads/", ""));
    return sha ? [200, shaped("git-ref", { ref: `refs/${path.ref}`, object: { sha } })] : NOT_FOUND;
  },
  "DELETE /git/refs/{ref}": ({ repo, path }) => {
    if (!repo.tip(path.ref!.replace("heads/", ""))) return no(422, "Reference does not exist");
    repo.git(["update-ref", "-d", `refs/${path.ref}`]);
    return [204];
  },
};
