import { inspectContainer } from "../../engine/containers.ts";
import { reasonOf } from "../../engine/errors.ts";
import { outOfMemoryNotice } from "../../sandbox/out-of-memory.ts";
import { closeConnection } from "../../sandbox/sandbox.ts";
import { engineFor } from "../../session/state.ts";
import { keepCommits } from "../../work/commit.ts";
import { sessionOfJob } from "../session.ts";
import { execIn } from "./exec.ts";
import type { Runner } from "./runner.ts";
import { openJobSandbox, stopJobSandbox } from "./sandbox.ts";

export const dockerRunner: Runner = {
  async open(assignment) {
    const { reporter } = assignment;
    const launch = await openJobSandbox(assignment);
    const { sandbox, settle, notes } = launch;
    const { session, input } = sandbox;
    // The gateway starts beside the harness, whose first request waits for it.
    settle().catch((error) => reporter.warn(`the gateway did not start: ${reasonOf(error)}`));
    assignment.signal.addEventListener("abort", () => closeConnection(sandbox));
    return {
      ...{ session, input, notes },
      exec: (command) => execIn(launch, command),
      land() {
        closeConnection(sandbox);
        return keepCommits(session, { isAlone: true }, reporter);
      },
      explainExit: (code) => outOfMemoryNotice(sandbox, code),
    };
  },

  async exists(job) {
    const session = sessionOfJob(job);
    return Boolean(session && (await inspectContainer(await engineFor(job.repo), session.container)));
  },

  stop: stopJobSandbox,
};
