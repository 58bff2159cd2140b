import { digest } from "../../core/digest.ts";
import { type Container, inspectContainer, listContainers } from "../../engine/containers.ts";
import { LABEL, sessionLabels } from "../../engine/labels.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { ProjectState } from "./state.ts";

export const SERVICE_KIND = "service";

export interface Standing {
  /** The sandbox's container, and when it started: each start makes a new network namespace. */
  host: { id: string | undefined; startedAt: string | undefined };
  containers: Container[];
  /** What `ProjectState.services` is when nothing has changed. */
  mark: string;
}

export async function serviceStanding({ engine, session, input }: Sandbox): Promise<Standing> {
  const [found, containers] = await Promise.all([
    inspectContainer(engine, session.container),
    listContainers(engine, { ...sessionLabels(session), [LABEL.kind]: SERVICE_KIND }),
  ]);
  const host = { id: found?.id, startedAt: found?.startedAt };
  const { services, env } = input.profile.settings;
  return { host, containers, mark: digest(JSON.stringify([host, services, env, input.toolchain.compose])) };
}

/** Apart from services.ts, so that a rejoin loads no YAML parser. */
export async function servicesAreDue(sandbox: Sandbox, state: ProjectState): Promise<boolean> {
  const wanted = new Set(sandbox.input.profile.settings.services);
  if (wanted.size === 0) return state.services !== undefined;
  const { containers, mark } = await serviceStanding(sandbox);
  return state.services !== mark || containers.filter(({ running }) => running).length !== wanted.size;
}
