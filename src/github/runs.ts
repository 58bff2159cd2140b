import { type Signal, stateOf } from "./checks.ts";
import type { GitHub } from "./connect.ts";
import { absentOn } from "./errors.ts";
import { at } from "./slug.ts";

/** A check run, a workflow run or one of its jobs. */
interface Run {
  name?: string | null;
  status: string | null;
  conclusion: string | null;
}

export interface Runs {
  signals: Signal[];
  /** True when the token may not call the Checks API, so that only those of GitHub Actions are known. */
  isPartial: boolean;
}

const signalOf = ({ name, status, conclusion }: Run): Signal => ({
  name: name ?? "",
  state: status === "completed" ? stateOf(conclusion ?? "") : "pending",
  description: conclusion ?? status ?? "",
});

/** The last run of each key. A run that was skipped has judged nothing, so it replaces none. */
function latestOf<T extends Run>(oldestFirst: T[], keyOf: (run: T) => unknown[]): T[] {
  const latest = new Map<string, T>();
  for (const run of oldestFirst) {
    const key = JSON.stringify(keyOf(run));
    if (run.conclusion !== "skipped" || !latest.has(key)) latest.set(key, run);
  }
  return [...latest.values()];
}

/** Oldest first, where running one again makes it the newest. Undefined when the token may not read them. */
async function workflowRunsOf(github: GitHub, slug: string, head_sha: string) {
  const runs = await github
    .paginate("GET /repos/{owner}/{repo}/actions/runs", { ...at(slug), head_sha })
    .catch(absentOn(403, 404));
  const started = (run: { run_started_at?: string }) => Date.parse(run.run_started_at ?? "");
  return runs?.sort((one, other) => started(one) - started(other) || Number(one.id) - Number(other.id));
}

async function checkRunsOf(github: GitHub, slug: string, ref: string) {
  const runs = await github
    .paginate("GET /repos/{owner}/{repo}/commits/{ref}/check-runs", { ...at(slug), ref })
    .catch(absentOn(403, 404));
  return runs?.sort((one, other) => Number(one.id) - Number(other.id));
}

function jobsOf(github: GitHub, slug: string, run_id: number) {
  return github.paginate("GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs", { ...at(slug), run_id });
}

/**
 * The runs on a commit that no later one has replaced. Undefined when the token may read none. A workflow run counts
 * beside its jobs, since it may be waiting, or have failed, before any of them exists.
 */
export async function runsOf(github: GitHub, slug: string, commit: string): Promise<Runs | undefined> {
  const [workflows, checks] = await Promise.all([
    workflowRunsOf(github, slug, commit),
    checkRunsOf(github, slug, commit),
  ]);
  const current = latestOf(workflows ?? [], ({ workflow_id, event }) => [workflow_id, event]);
  if (!checks) {
    const jobs = await Promise.all(current.map(({ id }) => jobsOf(github, slug, Number(id))));
    return workflows && { signals: [...jobs.flat(), ...current].map(signalOf), isPartial: true };
  }
  const replaced = (workflows ?? []).filter((run) => !current.includes(run));
  const standing = checks.filter(({ check_suite }) =>
    replaced.every(({ check_suite_id }) => check_suite_id !== check_suite?.id),
  );
  // Two workflows may each have a job of one name, and each run of a workflow has a suite of its own.
  const latest = latestOf(standing, ({ app, name, check_suite }) => [
    app?.slug === "github-actions" ? `suite ${check_suite?.id}` : app?.id,
    name,
  ]);
  return { signals: [...latest, ...current].map(signalOf), isPartial: false };
}
