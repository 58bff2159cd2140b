import { existsSync } from "node:fs";
import { messageOf } from "../core/errors.ts";
import { plural } from "../core/text.ts";
import { attempt, type Check, fail, pass, skip, warn } from "../doctor/check.ts";
import { githubChecks } from "../doctor/github.ts";
import { type Agent, listAgents, requireRuntime, templateOf } from "../jobs/agents.ts";
import { blockedJobs } from "../jobs/control.ts";
import { countCleanups } from "../jobs/reclaim/survey.ts";
import { requireRoom } from "../jobs/seats/room.ts";
import { openStore, type Store, storePath } from "../jobs/store/database.ts";
import { countJobs } from "../jobs/store/jobs.ts";
import { namedRepos } from "../jobs/store/repos.ts";
import { watchedApis } from "../pulls/watching.ts";
import { daemonStatus } from "./control.ts";

const MONTH_MS = 30 * 86_400_000;

/** Worth a look, but nothing is broken, so doctor still succeeds. */

const watchedIn = (store: Store) => namedRepos(store).flatMap(({ name, enabled }) => (enabled ? name : []));

function daemon(store: Store): Check {
  const { pid, warning } = daemonStatus(store);
  if (warning) return warn("daemon", warning);
  if (pid) return pass("daemon", `running with pid ${pid}`);
  const [queued, watched] = [countJobs(store, "queued"), watchedIn(store)];
  if (queued + watched.length === 0) return skip("daemon", "not running, and nothing waits for it");
  const waiting = queued > 0 ? plural(queued, "queued job") : `${watched.join(", ")} to watch`;
  return warn("daemon", `not running, with ${waiting}\nStart it: omh daemon start`);
}

function faultOf(agent: Agent): string[] {
  const { name, runtime, model, repos } = agent;
  try {
    requireRuntime(runtime, model);
    templateOf(agent);
    return repos.flatMap(({ root }) => (existsSync(root) ? [] : `${name}: its checkout ${root} is gone`));
  } catch (error) {
    return [`${name}: ${messageOf(error)}`];
  }
}

function agents(store: Store): Check {
  const all = listAgents(store);
  if (all.length === 0) return skip("agents", "none is registered");
  const faults = all.flatMap(faultOf);
  if (faults.length > 0) return fail("agents", `${faults.join("\n")}\nSee more: omh agent doctor <name>`);
  return pass("agents", all.map(({ name }) => name).join(", "));
}

function seats(store: Store): Check {
  if (!listAgents(store).some(({ policy }) => policy === "read-only"))
    return skip("seats", "no agent is read-only");
  requireRoom();
  return pass("seats", "there is room for a review's copies");
}

function blocked(store: Store): Check {
  const old = blockedJobs(store, { olderThanMs: MONTH_MS }).length;
  if (old === 0) return pass("blocked-jobs", "none has waited for over 30 days");
  const dismiss = "omh job cancel --state blocked --older-than 30d --yes";
  return warn("blocked-jobs", `${plural(old, "job")} blocked for over 30 days\nTo dismiss them: ${dismiss}`);
}

function worktrees(store: Store): Check {
  const counts = countCleanups(store);
  const said = Object.entries(counts)
    .map(([state, count]) => `${count} ${state}`)
    .join(", ");
  return counts.quarantined + counts.unproven > 0
    ? warn("job-worktrees", `${said}\nSee why: omh job cleanup list`)
    : pass("job-worktrees", said);
}

/** Doctor's rows for unattended work. */
export function jobChecks(): Promise<Check[]> {
  return attempt("job-store", async () => {
    const store = await openStore({ create: false });
    const checks = { daemon, agents, seats, "blocked-jobs": blocked, "job-worktrees": worktrees };
    const rows = Object.entries(checks).map(([name, check]) => attempt(name, () => check(store)));
    return [
      pass("job-store", storePath()),
      ...(await Promise.all([...rows, githubChecks(watchedApis(store))])).flat(),
    ];
  });
}
