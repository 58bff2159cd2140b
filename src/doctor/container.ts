import { randomUUID } from "node:crypto";
import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Mount } from "../core/sandbox.ts";
import { lastLines } from "../core/text.ts";
import { createContainer, removeContainer, startContainer } from "../engine/containers.ts";
import type { Engine } from "../engine/engine.ts";
import { finish, startExec } from "../engine/exec.ts";
import { LABEL } from "../engine/labels.ts";
import { omhHome } from "../home/layout.ts";
import { dockerBackend } from "../sandbox/docker/backend.ts";

/** A container that a killed omh leaves removes itself after this long. */
const LIFETIME_SECONDS = 120;

/** Runs a script in the container, and returns what it printed. It throws if the script fails. */
export type Shell = (script: string) => Promise<string>;

export interface ProbeContainer {
  image: string;
  mounts?: Mount[];
  runtime?: string | undefined;
}

/** A throwaway container with the agent's user and privileges, and no network. */
export function withProbeContainer<T>(
  engine: Engine,
  { image, mounts = [], runtime }: ProbeContainer,
  { tidying }: Reporter,
  work: (sh: Shell) => Promise<T>,
): Promise<T> {
  const name = `omh-probe-${randomUUID().slice(0, 8)}`;
  const sh: Shell = async (script) => {
    const { code, stdout, stderr } = await finish(await startExec(engine, name, ["sh", "-ec", script]));
    if (code === 0) return stdout.trim();
    throw new OmhError("sandbox_failed", `a command in a container exited with ${code}`, {
      evidence: lastLines(stderr, 3),
    });
  };
  const run = async () => {
    await createContainer(engine, {
      name,
      image,
      mounts,
      runtime,
      command: ["sleep", `${LIFETIME_SECONDS}`],
      user: dockerBackend(engine).user,
      labels: { [LABEL.home]: omhHome(), [LABEL.kind]: "probe" },
      env: {},
      network: "none",
      removesItself: true,
    });
    await startContainer(engine, name);
    return work(sh);
  };
  return tidying(run, () => removeContainer(engine, name));
}
