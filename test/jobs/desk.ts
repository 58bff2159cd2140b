import { onTestFinished } from "vitest";
import { type AgentRequest, registerAgent } from "../../src/jobs/agents.ts";
import { endAttempt } from "../../src/jobs/attempt/end.ts";
import { enqueue, type JobRequest } from "../../src/jobs/enqueue.ts";
import { endingOf, JobFault } from "../../src/jobs/faults.ts";
import { parseResult } from "../../src/jobs/result.ts";
import { claimJobs } from "../../src/jobs/scheduler/claim.ts";
import { openStore } from "../../src/jobs/store/database.ts";
import { eventsOf } from "../../src/jobs/store/events.ts";
import { requireJob, updateJob } from "../../src/jobs/store/jobs.ts";
import { viewOf } from "../../src/jobs/view.ts";
import { checkout } from "../profile/fixture.ts";

/** The real store and state machine, with the test in the worker's place. */
export async function newDesk(
  files: Record<string, string> = {},
  agents: Record<string, Partial<AgentRequest>> = { ada: { fresh: true } },
) {
  const { world, repo, write } = checkout(files);
  const store = await openStore();
  onTestFinished(() => store.close());
  for (const [name, more] of Object.entries(agents))
    registerAgent(store, { name, runtime: "claude", repos: [repo], ...more });
  return {
    ...{ world, repo, store, write },
    queue: (more: Partial<JobRequest> = {}) =>
      enqueue(store, { action: "ask", agent: "ada", repo, prompt: "Do it", ...more }).id,
    claim: (workers = 99) => claimJobs(store, { workers }, workers).map(({ id }) => id),
    job: (id: string) => viewOf(store, requireJob(store, id)),
    kinds: (id: string) => eventsOf(store, id).map(({ kind }) => kind),
    succeed(id: string, more: object = {}) {
      const read = parseResult(
        JSON.stringify({ omh_result: { decision: "approved", summary: `${id} done`, ...more } }),
      );
      if ("faults" in read) throw new Error(read.faults.join("\n"));
      updateJob(store, id, read);
      endAttempt(store, id, { state: "succeeded" });
    },
    fail: (id: string, error: Error = new JobFault("failed", "harness_failed", "it broke")) =>
      endAttempt(store, id, endingOf(error)),
  };
}
