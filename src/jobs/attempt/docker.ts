import { inspectContainer } from "../../engine/containers.ts";
import { outOfMemoryNotice } from "../../sandbox/out-of-memory.ts";
import { engineFor } from "../../session/state.ts";
import { keepCommits } from "../../work/commit.ts";
import { sessionOfJob } from "../session.ts";
import type { Runner } from "./runner.ts";
import { jobGuest, openJobSandbox, stopJobSandbox } from "./sandbox.ts";

export const dockerRunner: Runner = {
  async open(assignment) {
    const { reporter } = assignment;
    const launch = await openJobSandbox(assignment);
    const { sandbox, notes } = launch;
    const { session, input } = sandbox;
    return {
      ...{ session, input, notes },
      guest: jobGuest(launch),
      land: () => keepCommits(session, { isAlone: true }, reporter),
      explainExit: (code) => outOfMemoryNotice(sandbox, code),
    };
  },

  async exists(job) {
    const session = sessionOfJob(job);
    return Boolean(session && (await inspectContainer(await engineFor(job.repo), session.container)));
  },

  stop: stopJobSandbox,
};
