import type { User } from "../../core/sandbox.ts";
import { removeContainer, unpauseContainer } from "../../engine/containers.ts";
import type { Engine } from "../../engine/engine.ts";
import { ensureImage } from "../../engine/images/ensure.ts";
import { gatewayRecipe } from "../../gateway/container.ts";
import { openGateway } from "../../gateway/gateway.ts";
import type { Backend } from "../backend.ts";
import { connect } from "../connection.ts";
import { guestDirectory, stageProfile } from "../stage.ts";
import { restartContainer, runContainer } from "./container.ts";
import { type HeadStart, inspectSandbox } from "./inspect.ts";
import { removeFromEngine } from "./remove.ts";

/** Whoever owns the worktree. A rootless engine maps that user to 0. */
function agentUser({ facts }: Engine): User {
  return facts.rootless ? { uid: 0, gid: 0 } : { uid: process.getuid?.() ?? 0, gid: process.getgid?.() ?? 0 };
}

/** A container on Docker or Podman. The first inspection uses `head`. */
export function dockerBackend(engine: Engine, head?: HeadStart): Backend {
  const unused = [head];
  return {
    engine,
    user: agentUser(engine),
    guestDirectory,
    isRemote: false,
    async ensureImage({ plan, input }, reporter) {
      const { ca_cert: caFile, network } = input.profile.settings;
      const image = await ensureImage(engine, plan.recipe, { reporter, caFile });
      // The gateway starts once the agent has the terminal, when a build could show no progress.
      if (image.isNew && network !== "none")
        await ensureImage(engine, gatewayRecipe(input), { reporter, caFile });
      return image;
    },
    inspect: (session) => inspectSandbox(engine, session, unused.pop()),
    create: runContainer,
    start: restartContainer,
    unpause: ({ container }) => unpauseContainer(engine, container),
    refresh: stageProfile,
    grantNetwork: ({ input }) => openGateway(engine, input),
    connect: ({ session }) => connect(engine, session),
    remove: ({ container }) => removeContainer(engine, container),
    discard: (session) => removeFromEngine(engine, session),
  };
}
