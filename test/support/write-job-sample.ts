// Writes the job sample with an earlier release's own code: tsx write-job-sample.ts <its built checkout>
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { emptySampleWorld, JOB_SAMPLE } from "./sample.ts";

async function write(release: string): Promise<void> {
  const world = emptySampleWorld(JOB_SAMPLE);
  Object.assign(process.env, world.env);
  const files = ["agents", "claim", "control", "enqueue", "faults", "result", "settle"]
    .concat(["database", "jobs", "tasks"].map((name) => `store/${name}`))
    .map((name) => `jobs/${name}`)
    .concat("git/repo", "pulls/tables", "pulls/outbox");
  const modules = await Promise.all(files.map((name) => import(join(release, "src", `${name}.ts`))));
  const old = Object.assign({}, ...modules);
  const store = old.withPullTables(await old.openStore());
  const repo = old.findRepo(world.repo);
  old.registerAgent(store, { name: "ada", runtime: "claude", repos: [repo], fresh: true });

  const queue = (task: string, action = "implement", more = {}): string =>
    old.enqueue(store, { action, agent: "ada", repo, prompt: `Do ${task}`, task, ...more }).id;
  const claim = (id: string): string => {
    old.claimJobs(store, { workers: 1, root: old.requireJob(store, id).root_job_id }, 1, false);
    return id;
  };
  const succeed = (id: string, decision = "implemented", more = {}): string => {
    const said = JSON.stringify({ omh_result: { decision, summary: "Done", ...more } });
    old.updateJob(store, claim(id), old.parseResult(said));
    old.settle(store, id, { state: "succeeded" });
    return id;
  };
  const fail = (id: string, error = new old.JobFault("failed", "harness_failed", "it broke")): string => {
    old.settle(store, claim(id), old.endingOf(error));
    return id;
  };
  const delegate = (task: string, failure_policy?: string): string => {
    const leg = { agent: "ada", action: "ask", prompt: "Look" };
    const delegations = [
      { ...leg, id: "a", failure_policy },
      { ...leg, id: "b", deps: ["a"] },
    ];
    return old.requireJob(store, succeed(queue(task), "skipped", { delegations })).awaiting[0];
  };
  const withPull = (task: string, number: number): string =>
    succeed(queue(task, "implement", { pull: { number, head: "a".repeat(40), fork: false } }));
  const questions = { human_questions: [{ id: "q", prompt: "Which?" }] };

  queue("queued");
  fail(queue("deferred"), new old.Deferral("runtime_auth", "refused"));
  old.retryJob(store, fail(queue("let-off"), new old.Deferral("network_outage", "no route")));
  old.retryJob(store, fail(queue("retried")));
  const turn = { name: "turn-1", prompt: "Go", repairs: 0 };
  old.updateJob(store, claim(queue("running")), { owner: "nobody", turn, turns: 1, waiting: "building" });
  old.updateJob(store, claim(queue("ending")), { owner: "nobody", ending: { state: "succeeded" } });
  fail(queue("failed"));
  fail(queue("blocked"), new old.JobFault("blocked", "agent_blocked", "it needs a key"));
  old.cancelJob(store, queue("cancelled"));
  old.blockJob(store, succeed(queue("undelivered")), { code: "delivery_failed", message: "refused" });
  const pushing = old.updateJob(store, succeed(queue("pushing")), { waiting: "retrying its push: 503" });
  old.enqueueRequest({ store, slug: "acme/app" }, 0, { kind: "push", job: pushing });
  delegate("delegating");
  fail(delegate("delegation-failed"));
  fail(delegate("paused", "escalate_human"));
  fail(delegate("continued", "continue"));
  succeed(queue("asking"), "skipped", questions);

  const reviewed = ["pr_open", "reviewing", "changes_requested", "ready_to_merge", "awaiting_human_merge"];
  for (const [index, task] of [...reviewed, "questioned"].entries()) withPull(task, index + 1);
  claim(queue("reviewing", "review"));
  store.run("UPDATE jobs SET data = json_set(data, '$.owner', 'nobody') WHERE owner IS NOT NULL");
  succeed(queue("changes_requested", "review"), "changes_requested");
  succeed(queue("ready_to_merge", "review"), "approved");
  old.updateTask(store, { repo, id: "awaiting_human_merge" }, { state: "awaiting_human_merge" });
  succeed(queue("questioned", "ask"), "skipped", questions);
  for (const state of old.TERMINAL_TASK_STATES) {
    succeed(queue(state));
    old.endTask(store, { repo, id: state }, { state, why: `it was ${state}` });
  }
  store.all("PRAGMA wal_checkpoint(TRUNCATE)");

  const show = (noun: string) => {
    const args = [join(release, "dist/omh.cjs"), noun, "list", "--limit", "99", "--json"];
    return JSON.parse(execFileSync(process.execPath, args, { cwd: world.repo, encoding: "utf8" }));
  };
  world.write(join(world.dir, "shown.json"), JSON.stringify({ ...show("job"), ...show("task") }));
  execFileSync("tar", ["-czf", JOB_SAMPLE.archive, "--owner=0", "--group=0", "-C", world.dir, "."]);
  process.exit(0);
}

void write(process.argv[2]);
