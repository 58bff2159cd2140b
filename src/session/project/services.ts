import { setTimeout as sleep } from "node:timers/promises";
import { ignored } from "../../core/debug.ts";
import { digest } from "../../core/digest.ts";
import { isOmhError, OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Mount } from "../../core/sandbox.ts";
import {
  inspectContainer,
  lastOutput,
  removeContainer,
  startContainer,
  stopContainer,
} from "../../engine/containers.ts";
import type { Engine } from "../../engine/engine.ts";
import { finish, startExec } from "../../engine/exec.ts";
import { ensureImage } from "../../engine/images/ensure.ts";
import { LABEL, sessionLabels } from "../../engine/labels.ts";
import { createService, declaredBy } from "../../engine/services.ts";
import { literalVariables } from "../../profile/variables.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { composeService, type Service } from "../../toolchain/compose.ts";
import { SERVICE_KIND, type Standing, serviceStanding } from "./services-due.ts";
import { updateState } from "./state.ts";

const DEFINITION_LABEL = "omh.service";
const READY_WITHIN_MS = 90_000;
const POLL_MS = 150;
const SHOWN_LINES = 12;

/** Not a dash, or a service called `login` would take the name of the session's login keeper. */
const containerName = ({ session }: Sandbox, service: string) => `${session.container}.${service}`;

/** With a stop first, so that a database closes its files. Its volumes have names, and stay. */
async function retire(engine: Engine, id: string): Promise<void> {
  await stopContainer(engine, id);
  await removeContainer(engine, id);
}

async function create(
  sandbox: Sandbox,
  service: Service,
  definition: string,
  reporter: Reporter,
): Promise<void> {
  const { engine, session, plan } = sandbox;
  const name = containerName(sandbox, service.name);
  const targets = [...service.volumes, ...(await declaredBy(engine, service.image)).volumes];
  const mounts = [...new Set(targets.map((target) => target.replace(/(?<=.)\/+$/, "")))].map(
    (target): Mount => ({
      kind: "volume",
      source: `${session.container}-${service.name}-${digest(target, 8)}`,
      target,
      owner: "session",
    }),
  );
  if (service.skipped.length > 0) {
    reporter.notice(`the service ${service.name} runs without: ${service.skipped.join(", ")}`);
  }
  await createService(engine, {
    ...{ ...service, name, mounts },
    labels: { ...sessionLabels(session), [LABEL.kind]: SERVICE_KIND, [DEFINITION_LABEL]: definition },
    network: `container:${session.container}`,
    limits: plan.limits,
  });
}

/** Its own health check, if it has one, and one of its ports open on the sandbox's loopback, if it names any. */
async function isReady(sandbox: Sandbox, service: Service, ports: number[]): Promise<boolean> {
  const { engine, session } = sandbox;
  const passes = async (container: string, command: string[]) =>
    (await finish(await startExec(engine, container, ["timeout", "5", ...command]))).code === 0;
  const hex = ports.map((port) => port.toString(16).toUpperCase().padStart(4, "0")).join("|");
  const listening = ["grep", "-qsE", `:(${hex}) [0-9A-F:]+ 0A `, "/proc/net/tcp", "/proc/net/tcp6"];
  if (ports.length > 0 && !(await passes(session.container, listening))) return false;
  if (!service.healthcheck) return true;
  const check = startExec(engine, containerName(sandbox, service.name), service.healthcheck);
  const exec = await check.catch(ignored);
  const giveUp = setTimeout(() => exec?.close(), 5000);
  const outcome = await (exec && finish(exec).catch(ignored));
  clearTimeout(giveUp);
  return outcome?.code === 0;
}

async function awaitReady(sandbox: Sandbox, service: Service): Promise<void> {
  const { engine } = sandbox;
  const name = containerName(sandbox, service.name);
  const ports = [...service.ports, ...(await declaredBy(engine, service.image)).ports];
  for (const deadline = performance.now() + READY_WITHIN_MS; ; await sleep(POLL_MS)) {
    const ready = await isReady(sandbox, service, ports);
    const container = await inspectContainer(engine, name);
    if (ready && container?.running) return;
    if (container?.running && performance.now() < deadline) continue;
    const fault = container?.running
      ? `it was not ready within ${READY_WITHIN_MS / 1000} s`
      : `it exited with status ${container?.exitCode}`;
    throw new OmhError("program_failed", fault, { evidence: await lastOutput(engine, name, SHOWN_LINES) });
  }
}

async function bringUp(
  sandbox: Sandbox,
  service: Service,
  standing: Standing,
  reporter: Reporter,
): Promise<void> {
  const { engine } = sandbox;
  const name = containerName(sandbox, service.name);
  const image = await ensureImage(
    engine,
    { root: { kind: "image", reference: service.image }, layers: [] },
    { reporter },
  );
  const definition = digest(JSON.stringify([service, image.id, standing.host.id]));
  const found = await inspectContainer(engine, name);
  const fits = found?.labels[DEFINITION_LABEL] === definition;
  const hasJoined = fits && Date.parse(found.startedAt) >= Date.parse(standing.host.startedAt ?? "");
  if (hasJoined && found.running) return;
  if (found) await (fits ? stopContainer : retire)(engine, found.id);
  if (!fits) await create(sandbox, service, definition, reporter);
  await reporter.progress(`Starting the service ${service.name}`, async () => {
    await startContainer(engine, name);
    await awaitReady(sandbox, service);
  });
}

/** Makes the session's services match `services`, in the order listed. The next launch retries one that fails. */
export async function startServices(sandbox: Sandbox, reporter: Reporter): Promise<void> {
  const { engine, session, input } = sandbox;
  const { services, env } = input.profile.settings;
  const { compose } = input.toolchain;
  const variables = new Map(Object.entries(literalVariables(env)));
  const standing = await serviceStanding(sandbox);
  const wanted = services.map((name) => containerName(sandbox, name));
  for (const { id } of standing.containers.filter(({ name }) => !wanted.includes(name)))
    await retire(engine, id);
  if (!compose) return updateState(session, { services: undefined });

  updateState(session, { services: standing.mark });
  for (const name of new Set(services)) {
    try {
      await bringUp(sandbox, composeService(compose, name, variables), standing, reporter);
    } catch (error) {
      if (!isOmhError(error)) throw error;
      const details = [error.evidence?.trimEnd(), error.remedy].flatMap((text) =>
        text ? text.replace(/^/gm, "  ") : [],
      );
      reporter.warn([`the service ${name} is not up: ${error.message}`, ...details].join("\n"));
    }
  }
}
