import { basename } from "node:path";
import { dateNow } from "../core/context.ts";
import { plural, printable, printableLine } from "../core/text.ts";
import type { JobEvent } from "../jobs/store/events.ts";
import type { JobState } from "../jobs/types.ts";
import { inTreeOrder, type JobView, type TaskView } from "../jobs/view.ts";
import type { Output, Style } from "./output.ts";
import { headed, table } from "./table.ts";
import { age, span } from "./words.ts";

const STYLES: Record<JobState, Style> = {
  ...{ queued: "dim", running: "cyan", succeeded: "green" },
  ...{ failed: "red", blocked: "yellow", cancelled: "dim" },
};

function oneLine(text: string, width: number): string {
  const characters = [
    ...text
      .trim()
      .slice(0, 4 * width)
      .replace(/\s+/g, " "),
  ];
  return printableLine(
    characters.length > width ? `${characters.slice(0, width - 3).join("")}...` : characters.join(""),
  );
}

function whyOf({ why_stuck, next_retry_at: at }: JobView): string | undefined {
  return why_stuck && `${why_stuck}${at && at > dateNow() ? ` (next try in ${span(at - dateNow())})` : ""}`;
}

function gistOf({ state, fault, result, prompt, continues }: JobView): string {
  if (fault && (state === "failed" || state === "cancelled")) return fault.message;
  return result ? `${result.decision}: ${result.summary}` : continues ? `carries on ${continues}` : prompt;
}

/** A table with each row's reason, where it has one, on a line below it. */
function withWhy(
  out: Output,
  [heading = "", ...lines]: string[],
  rows: { why?: string; depth?: number }[],
): string[] {
  const explained = rows.flatMap(({ why, depth = 0 }, index) => [
    lines[index] ?? "",
    ...(why ? [out.paint("yellow", `${"  ".repeat(depth + 1)}WHY: ${oneLine(why, 160)}`)] : []),
  ]);
  return [heading, ...explained];
}

export function jobLines(out: Output, jobs: JobView[]): string[] {
  const ordered = inTreeOrder(jobs);
  const rows = ordered.map((job) => [
    `${"  ".repeat(job.depth)}${job.id}`,
    out.paint(STYLES[job.state], job.state),
    ...[
      job.agent,
      job.action,
      printableLine(basename(job.repo.root)),
      age(job.created_at),
      oneLine(gistOf(job), 48),
    ],
  ]);
  const lines = headed(out, ["JOB", "STATE", "AGENT", "ACTION", "REPO", "AGE", "ABOUT"], rows);
  return withWhy(
    out,
    lines,
    ordered.map((job) => ({ why: whyOf(job), depth: job.depth })),
  );
}

function entryText(entry: string | Record<string, unknown>): string {
  if (typeof entry === "string") return entry;
  const { file, line, message } = entry;
  return typeof message === "string" && file
    ? `${[file, line].filter(Boolean).join(":")}: ${message}`
    : JSON.stringify(entry);
}

/** Labels beside their text, which keeps its lines. */
export function labelled(out: Output, facts: [string, string | number | false | undefined][]): string[] {
  const rows = facts.flatMap(([label, text]) =>
    text
      ? printable(`${text}`.trimEnd().replaceAll("\r\n", "\n"))
          .split("\n")
          .map((line, row) => [out.paint("dim", row === 0 ? label : ""), line])
      : [],
  );
  return table(rows);
}

type Fact = Parameters<typeof labelled>[1][number];

function outcomeFacts(job: JobView): Fact[] {
  const { result, fault, commits, branch } = job;
  const list = (entries: Parameters<typeof entryText>[0][] = []) =>
    entries.map((entry) => `- ${entryText(entry)}`).join("\n");
  return [
    ["task", job.task_id],
    [
      "decision",
      result &&
        `${result.decision}${result.decision === "changes_requested" && job.lead ? `, for ${job.lead} to fix` : ""}`,
    ],
    ["summary", result?.summary],
    ["findings", list(result?.findings)],
    ["changes", list(result?.changes_made)],
    ["tests", list(result?.tests_run)],
    ["evidence", result?.evidence],
    ["needs", list(result?.needs)],
    [
      "commits",
      commits &&
        [
          `${plural(commits.length, "commit")} on ${branch}`,
          ...commits.map(({ commit, subject }) => `${commit.slice(0, 7)} ${subject}`),
        ].join("\n"),
    ],
    ["why", !fault?.code.startsWith("agent_") && (whyOf(job) ?? fault?.message)],
    ["cause", fault?.evidence],
    ["next", job.suggested_action],
  ];
}

const title = (out: Output, { id, state, action, agent }: JobView) =>
  `${out.paint("bold", id)} ${out.paint(STYLES[state], state)}: ${action} by ${agent}`;

/** omh merges no branch of a tree, so it names those beside the job's own that hold work. */
export function outcomeLines(
  out: Output,
  job: JobView,
  tree: Pick<JobView, "id" | "branch" | "commits">[],
): string[] {
  const others = tree.flatMap(({ id, branch, commits = [] }) =>
    commits.length > 0 && branch !== job.branch
      ? `${plural(commits.length, "commit")} on ${branch}, by ${id}`
      : [],
  );
  return [title(out, job), ...labelled(out, [...outcomeFacts(job), ["delegated", others.join("\n")]])];
}

export function detailLines(out: Output, job: JobView): string[] {
  const { runtime, model, seat, policy, pull, pull_number, session, cost, attempts, deferrals } = job;
  const facts: Fact[] = [
    ["runtime", [runtime, model, seat ? "in a read-only seat" : policy].filter(Boolean).join(", ")],
    ["template", job.template],
    ["repo", job.repo.root],
    ["pull", pull_number && `#${pull_number}${pull?.fork ? ", from a fork" : ""}`],
    [
      "session",
      session && `${seat && job.state !== "running" ? "removed" : session}, from ${job.head?.slice(0, 7)}`,
    ],
    ["parent", job.parent_job_id],
    ["queued", `${age(job.created_at)} ago`],
    ["attempts", attempts && `${attempts}${deferrals > 0 ? `, deferred ${plural(deferrals, "time")}` : ""}`],
    ["cost", cost && `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`],
    ["prompt", oneLine(job.prompt, 300)],
  ];
  return [title(out, job), ...labelled(out, [...facts, ...outcomeFacts(job)])];
}

export function eventLine(out: Output, { at, job, kind, message }: JobEvent): string {
  const when = new Date(at).toLocaleString("sv");
  return `${out.paint("dim", when)}  ${job}  ${out.paint("bold", kind)}  ${oneLine(message, 500)}`;
}

export function taskLines(out: Output, tasks: TaskView[]): string[] {
  const rows = tasks.map(({ id, state, repo, lead = "", branch = "", pull, updated_at, title }) => [
    ...[
      id,
      state,
      printableLine(basename(repo.root)),
      lead,
      branch,
      pull ? `#${pull}` : "",
      age(updated_at),
      oneLine(title, 40),
    ],
  ]);
  return withWhy(
    out,
    headed(out, ["TASK", "STATE", "REPO", "LEAD", "BRANCH", "PR", "AGE", "TITLE"], rows),
    tasks,
  );
}
