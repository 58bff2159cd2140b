import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { findRepo } from "../../src/git/repo.ts";
import { registerAgent } from "../../src/jobs/agents.ts";
import { endAttempt } from "../../src/jobs/attempt/end.ts";
import { enqueue } from "../../src/jobs/enqueue.ts";
import { endingOf, JobFault } from "../../src/jobs/faults.ts";
import { parseResult } from "../../src/jobs/result.ts";
import { claimJobs } from "../../src/jobs/scheduler/claim.ts";
import { openStore } from "../../src/jobs/store/database.ts";
import { listJobs, requireJob, updateJob } from "../../src/jobs/store/jobs.ts";
import { taskOfPull, updateTask } from "../../src/jobs/store/tasks.ts";
import type { JobProgress } from "../../src/jobs/types.ts";
import { pollFeed } from "../../src/pulls/inbox/feed.ts";
import { handleInbox } from "../../src/pulls/inbox/inbox.ts";
import { announceEvents } from "../../src/pulls/outbox/announce.ts";
import { LANES, sendOutbox } from "../../src/pulls/outbox/send.ts";
import { reconcilePulls } from "../../src/pulls/reconcile.ts";
import { startWatching } from "../../src/pulls/watching.ts";
import { readRecord, writeRecord } from "../../src/session/records.ts";
import { hostedRepo } from "../support/github/server.ts";
import { becomeUserOf, Rig } from "../work/rig.ts";

export type Forum = Awaited<ReturnType<typeof newForum>>;

/** A watched repository on the stand-in, with the real store. The test is both the daemon's clock and the worker. */
export async function newForum() {
  const { world, hub, repo: hosted, github } = await hostedRepo();
  becomeUserOf(world);
  for (const [name, value] of Object.entries(hub.env)) vi.stubEnv(name, value);
  const repo = findRepo(world.repo);
  const store = await openStore();
  onTestFinished(() => {
    store.close();
    vi.unstubAllEnvs();
  });
  registerAgent(store, { name: "ada", runtime: "claude", repos: [repo], fresh: true });
  for (const name of ["rex", "roy"])
    registerAgent(store, { name, runtime: "codex", repos: [repo], fresh: true, policy: "read-only" });
  await startWatching(store, hosted.slug, repo, false);

  const logged: string[] = [];
  const options = { watchesIssues: true };
  const watch = {
    ...{ store, github, repo, slug: hosted.slug },
    watchesIssues: () => options.watchesIssues,
    isStopping: () => false,
    log: (text: string) => void logged.push(text),
  };
  const entry = () =>
    store.all("SELECT 1 FROM outbox UNION ALL SELECT 1 FROM inbox WHERE data IS NOT NULL").length;

  /** One poll, and all that follows from it. */
  async function turn() {
    await pollFeed(watch);
    for (let round = 0; round === 0 || entry() > 0; round++) {
      if (round > 60) throw new Error(`something stays unsent:\n${logged.join("\n")}`);
      await handleInbox(watch);
      announceEvents(store);
      for (const lane of LANES) await sendOutbox(watch, lane);
      announceEvents(store);
      await new Promise((resolve) => setTimeout(resolve, round));
    }
  }

  const start = (id: string) =>
    claimJobs(store, { workers: 99, root: requireJob(store, id).root_job_id }, 99, false);

  /** Ends a job as a worker would. */
  function finish(id: string, decision: string, more: object = {}, changes: Partial<JobProgress> = {}) {
    start(id);
    const read = parseResult(JSON.stringify({ omh_result: { decision, summary: `${id} is done`, ...more } }));
    if ("faults" in read) throw new Error(read.faults.join("\n"));
    updateJob(store, id, { ...read, head: requireJob(store, id).pull?.head, ...changes });
    endAttempt(store, id, { state: "succeeded" });
  }

  /** Comments, and returns what came of it. */
  async function write(thread: number, body: string, author?: string) {
    const before = [listJobs(store).length, hosted.replies(thread).length, logged.length];
    const comment = hosted.comment(thread, body, author);
    await turn();
    return {
      comment,
      jobs: listJobs(store).slice(before[0]),
      replies: hosted.replies(thread).slice(before[1]),
      logged: logged.slice(before[2]),
      hasReaction: hosted.reactions.some((reaction) => reaction.comment === comment.id),
    };
  }

  return {
    ...{ world, hub, hosted, repo, store, watch, options, logged, turn, start, finish, write },
    job: (id: string) => requireJob(store, id),
    taskState: (pull: number) => taskOfPull(store, repo, pull)?.state,
    settings: (toml: string) => world.write(join(world.home, "settings.toml"), toml),
    fail(id: string) {
      start(id);
      endAttempt(store, id, endingOf(new JobFault("failed", "harness_failed", `it broke in ${repo.root}`)));
    },
    async review(pull: number, agent: string, decision: string, more?: object) {
      const [job] = (await write(pull, `@${agent} review`)).jobs;
      finish(job.id, decision, more);
      await turn();
      return job.id;
    },
    async reconcile() {
      await reconcilePulls(watch, new Map());
      await turn();
    },
  };
}

/** A pull request that omh opens for a job of ada's. */
export async function openAsAgent(forum: Forum) {
  const { store, repo, hosted } = forum;
  await implement(forum, enqueue(store, { action: "implement", agent: "ada", repo, prompt: "A change" }).id);
  await forum.turn();
  return hosted.pulls.at(-1);
}

/** Ends an implement job with one commit landed in a real session, and then whatever `afterwards` does there. */
export async function implement({ world, store, repo, finish, job }: Forum, id: string, afterwards = "") {
  const { pull, base, task_id = "" } = job(id);
  const rig = await new Rig(world).start(pull ? { pr: `${pull.number}` } : { base });
  writeRecord(rig.session, { ...readRecord(rig.session)!, job: id });
  rig.agent(`echo ${id} >fix.txt; save Fix`);
  const { tip, commits, branch } = await rig.keep();
  if (afterwards) rig.agent(afterwards);
  updateTask(store, { repo, id: task_id }, { workspace: id, branch, tip });
  finish(id, "implemented", { summary: "Fixed it" }, { tip, commits, session: rig.session.id });
  return tip;
}

/** Points `origin` at a server that answers git with 503, and returns what puts it back. */
export async function breakRemote({ world, hosted }: Forum) {
  const server = createServer((_request, response) => response.writeHead(503).end());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/${hosted.slug}.git`;
  world.git(["remote", "set-url", "origin", url]);
  return () => world.git(["remote", "set-url", "origin", hosted.gitDir]);
}
