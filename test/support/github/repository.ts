import { execFileSync } from "node:child_process";
import { shaped } from "./description.ts";

const IDENTITY = { NAME: "GitHub", EMAIL: "noreply@example.com" };
const GIT_ENV = {
  PATH: process.env.PATH,
  ...Object.fromEntries(
    ["AUTHOR", "COMMITTER"].flatMap((who) =>
      Object.entries(IDENTITY).map(([key, value]) => [`GIT_${who}_${key}`, value]),
    ),
  ),
};

export const user = (login: string) => ({ login });

interface CheckRun {
  head_sha: string;
  name: string;
  status: string;
  conclusion: string | null;
  check_suite?: { id: number };
}

/** One hosted repository: real git underneath, and the rest as GitHub's own records. */
export class HostedRepo {
  roles: Record<string, string> = {
    "omh-bot": "admin",
    olive: "admin",
    maya: "maintain",
    will: "write",
    tess: "triage",
  };
  issues: any[] = [];
  pulls: any[] = [];
  comments: any[] = [];
  reactions: { comment: number; content: string }[] = [];
  reviews: any[] = [];
  statuses: { sha: string; context: string; state: string; description?: string }[] = [];
  /** Oldest first. One with no `check_suite` is from another app than GitHub Actions. */
  checkRuns: CheckRun[] = [];
  workflowRuns: any[] = [];
  workflows: string[] = [];
  rules: object[] = [];
  /** Only an admin can read it, and it does not bind an admin. A private repository on the Free plan can have none. */
  protection: { strict: boolean; contexts: string[]; approvals?: number } | "none" | "free plan" = "none";
  mergeMethods = ["squash", "merge", "rebase"];
  /** Such a token cannot call the Checks API. */
  isTokenFineGrained = false;
  private ids = 1000;

  constructor(
    readonly slug: string,
    readonly gitDir: string,
    readonly now: () => string,
  ) {}

  git(args: string[], input?: string): string {
    const options = { env: GIT_ENV, encoding: "utf8", stdio: "pipe", input } as const;
    return execFileSync("git", ["--git-dir", this.gitDir, ...args], options).trimEnd();
  }

  /** Undefined where git says no. */
  tryGit(args: string[]): string | undefined {
    try {
      return this.git(args);
    } catch {
      return undefined;
    }
  }

  tip(branch: string): string | undefined {
    return this.tryGit(["rev-parse", "--verify", `refs/heads/${branch}`]);
  }

  /** Somebody pushes one top-level file to a branch, which starts from main if it is new. */
  push(branch: string, path: string, content: string): string {
    const parent = this.tip(branch) ?? this.tip("main")!;
    const blob = this.git(["hash-object", "-w", "--stdin"], content);
    const others = this.git(["ls-tree", parent])
      .split("\n")
      .filter((line) => !line.endsWith(`\t${path}`));
    const tree = this.git(["mktree"], [...others, `100644 blob ${blob}\t${path}\n`].join("\n"));
    const commit = this.git(["commit-tree", "-p", parent, "-m", `Write ${path}`, tree]);
    this.git(["update-ref", `refs/heads/${branch}`, commit]);
    for (const pull of this.pulls) this.follow(pull);
    return commit;
  }

  /** An open pull request's head, and its ref, follow the branch. */
  follow(pull: any): any {
    const sha = pull.state === "open" && this.tip(pull.branch);
    if (sha && sha !== pull.sha) {
      pull.sha = sha;
      this.git(["update-ref", `refs/pull/${pull.number}/head`, sha]);
    }
    return pull;
  }

  mergedTree(pull: any): string | undefined {
    return this.tryGit(["merge-tree", "--write-tree", pull.base, pull.sha]);
  }

  openIssue(fields: object = {}): any {
    const number = this.issues.length + 1;
    const html_url = `https://github.example/${this.slug}/issues/${number}`;
    this.issues.push({ number, html_url, state: "open", title: "An issue", body: "", ...fields });
    return this.issues.at(-1);
  }

  /** A fork's branch is kept under `forks/`, which stands for the other repository. */
  openPull(ref: string, { fork = false, ...fields }: Record<string, unknown> = {}): any {
    const branch = fork ? `forks/${ref}` : ref;
    if (!this.tip(branch)) this.push(branch, `${ref.replaceAll("/", "-")}.txt`, "one\ntwo\nthree\n");
    const { number } = this.openIssue({ pull_request: {} });
    const start = { title: "A change", body: "", state: "open", base: "main", draft: false, author: "will" };
    this.pulls.push({ ...start, number, ref, branch, fork, ...fields });
    return this.follow(this.pulls.at(-1));
  }

  comment(thread: number, body: string, author = "will"): any {
    const id = ++this.ids;
    const kind = this.pulls.some(({ number }) => number === thread) ? "pull" : "issues";
    const comment = shaped("issue-comment", {
      id,
      body,
      user: user(author),
      html_url: `https://github.example/${this.slug}/${kind}/${thread}#issuecomment-${id}`,
      issue_url: `https://api.github.example/repos/${this.slug}/issues/${thread}`,
      created_at: this.now(),
      updated_at: this.now(),
    });
    this.comments.push(comment);
    return comment;
  }

  edit(comment: any, body: string): void {
    Object.assign(comment, { body, updated_at: this.now() });
  }

  commentsOn(thread: number): any[] {
    return this.comments.filter(({ issue_url }) => issue_url.endsWith(`/${thread}`));
  }

  /** What omh has written on a thread. */
  replies(thread: number): string[] {
    return this.commentsOn(thread).flatMap(({ user, body }) => (user.login === "omh-bot" ? body : []));
  }

  /** The gate's statuses on a commit, oldest first, as `state: description`. */
  gateStatuses(commit: string): string[] {
    return this.statuses
      .filter(({ sha, context }) => sha === commit && context === "omh/merge-gate")
      .map(({ state, description }) => `${state}: ${description}`);
  }

  /** A run of GitHub Actions, with a check suite of its own. A null conclusion has yet to come. */
  runWorkflow(
    head_sha: string,
    name: string,
    conclusion: string | null,
    jobs: Record<string, string | null>,
    event = "pull_request",
  ): any {
    const [id, check_suite_id] = [++this.ids, ++this.ids];
    const outcome = (result: string | null) => ({
      status: result ? "completed" : "queued",
      conclusion: result,
    });
    if (!this.workflows.includes(name)) this.workflows.push(name);
    for (const [job, result] of Object.entries(jobs))
      this.checkRuns.push({ head_sha, name: job, ...outcome(result), check_suite: { id: check_suite_id } });
    const about = { id, check_suite_id, head_sha, name, event, workflow_id: this.workflows.indexOf(name) };
    this.workflowRuns.push({ ...about, ...outcome(conclusion), run_started_at: this.now() });
    return this.workflowRuns.at(-1);
  }

  passChecks(head_sha: string): void {
    this.checkRuns.push({ head_sha, name: "test", status: "completed", conclusion: "success" });
  }
}
