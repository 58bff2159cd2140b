import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import { ignoredAs } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import type { Limits, Mount, User } from "../core/sandbox.ts";
import { requireLocal } from "./addresses.ts";
import type { Engine } from "./engine.ts";
import { EngineRefusal, tolerate } from "./errors.ts";
import { LABEL, type Labels, labelFilter } from "./labels.ts";

export interface ContainerSpec {
  name: string;
  image: string;
  command: string[];
  user: User;
  labels: Labels;
  env: Record<string, string>;
  mounts: Mount[];
  /** A network's name, `none`, `host` or `container:<name>`. */
  network: string;
  workdir?: string;
  hostname?: string;
  limits?: Limits;
  /** One of the engine's runtimes. With none, its default. */
  runtime?: string | undefined;
  /** Entries for /etc/hosts, as `name:address`. */
  extraHosts?: string[];
  /** Whether the engine starts it again when it dies. */
  restarts?: boolean;
  /** Whether the engine removes it when it stops. */
  removesItself?: boolean;
}

export interface Container {
  id: string;
  name: string;
  /** Paused counts as running. */
  running: boolean;
  paused: boolean;
  labels: Labels;
  imageId: string;
}

export interface ContainerDetails extends Container {
  exitCode: number;
  outOfMemory: boolean;
  startedAt: string;
}

export const HOSTS_FILE = "/etc/hosts";
/** Of each frame of a container's output: its stream, and at byte 4 its length. */
export const HEADER_BYTES = 8;
const LIST_PATIENCE_MS = 30_000;
const STOP_GRACE_SECONDS = 5;
const RECHECK_MS = 10_000;
const CONFLICT = { tries: 300, pauseMs: 100 };

export const variableList = (env: Record<string, string>): string[] =>
  Object.entries(env).map(([name, value]) => `${name}=${value}`);

function mountSettings(mount: Exclude<Mount, { kind: "tmpfs" }>, labels: Labels): Docker.MountSettings {
  const common = {
    Type: mount.kind,
    Source: mount.source,
    Target: mount.target,
    ReadOnly: mount.readOnly ?? false,
  };
  if (mount.kind === "bind") return common;
  const owners: string[] = [
    LABEL.home,
    LABEL.repo,
    LABEL.checkout,
    ...(mount.owner === "session" ? [LABEL.session] : []),
  ];
  const Labels = Object.fromEntries(Object.entries(labels).filter(([key]) => owners.includes(key)));
  return { ...common, VolumeOptions: { Labels } } as Docker.MountSettings;
}

export function hostConfig(
  { facts }: Engine,
  spec: Omit<ContainerSpec, "command" | "user">,
): Docker.HostConfig {
  const { memoryBytes, cpus, pids, shmBytes } = spec.limits ?? {};
  return {
    Init: true,
    Runtime: spec.runtime,
    CapDrop: ["ALL"],
    // Relabelling would let every container read the user's files, so a container goes unlabelled instead.
    SecurityOpt: ["no-new-privileges", ...(facts.selinux ? ["label=disable"] : [])],
    NetworkMode: spec.network,
    ExtraHosts: spec.extraHosts,
    Mounts: spec.mounts.flatMap((mount) => (mount.kind === "tmpfs" ? [] : mountSettings(mount, spec.labels))),
    Tmpfs: Object.fromEntries(
      spec.mounts.flatMap((mount) => (mount.kind === "tmpfs" ? [[mount.target, "rw,mode=1777"]] : [])),
    ),
    Memory: facts.limitsMemory ? memoryBytes : undefined,
    NanoCpus: cpus && facts.limitsCpus !== false ? Math.round(Math.min(cpus, facts.cpus) * 1e9) : undefined,
    PidsLimit: facts.limitsPids ? pids : undefined,
    ShmSize: shmBytes,
    AutoRemove: spec.removesItself,
    RestartPolicy: spec.restarts ? { Name: "unless-stopped" } : undefined,
  };
}

/**
 * The engine finishes a request after its sender has been killed, and refuses others for that container meanwhile.
 * After each such refusal, `canClear` says whether to ask again.
 */
async function pastConflict<T>(request: () => Promise<T>, canClear = async () => true): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await request();
    } catch (error) {
      const isConflict = error instanceof EngineRefusal && error.status === 409;
      if (!isConflict || tries === CONFLICT.tries || !(await canClear())) throw error;
      await sleep(CONFLICT.pauseMs);
    }
  }
}

/** Frees a name that a container of this home holds and never ran under. False if it is held for good. */
async function freeName(engine: Engine, { name, labels }: ContainerSpec): Promise<boolean> {
  const holder = await inspectContainer(engine, name);
  if (!holder) return true;
  if (Date.parse(holder.startedAt) > 0 || holder.labels[LABEL.home] !== labels[LABEL.home]) return false;
  await removeContainer(engine, holder.id);
  return true;
}

/** An engine may pass over a field that it does not know, and the agent would then share the host's kernel. */
async function requireRuntime(engine: Engine, id: string, runtime: string): Promise<void> {
  const { HostConfig } = await engine.ask(`describe ${id}`, (client) => client.getContainer(id).inspect());
  if (HostConfig.Runtime === runtime) return;
  await removeContainer(engine, id);
  throw new OmhError("unsupported", `${engine.facts.description} did not take the runtime ${runtime}`, {
    remedy: "Use Docker, or do without: omh repo set sandbox_runtime default",
  });
}

/** Every container that omh makes is unprivileged and has a PID 1 that reaps. Returns its id. */
export async function createContainer(engine: Engine, spec: ContainerSpec): Promise<string> {
  requireLocal(engine.address);
  const body: Docker.ContainerCreateOptions = {
    Image: spec.image,
    Entrypoint: spec.command.slice(0, 1),
    Cmd: spec.command.slice(1),
    User: `${spec.user.uid}:${spec.user.gid}`,
    Hostname: spec.hostname,
    WorkingDir: spec.workdir,
    Env: variableList(spec.env),
    Labels: spec.labels,
    Healthcheck: { Test: ["NONE"] },
    // Docker's network set-up takes half of a start even for `none`, where all that it adds is /etc/hosts.
    // Another runtime may count on that set-up for its loopback.
    NetworkDisabled:
      spec.network === "none" && !spec.runtime && spec.mounts.some(({ target }) => target === HOSTS_FILE),
    HostConfig: hostConfig(engine, spec),
  };
  // Given one object, dockerode would put all of it in the URL as well.
  const request = { _query: { name: spec.name }, _body: body } as Docker.ContainerCreateOptions;
  const create = () => engine.ask(`create ${spec.name}`, (client) => client.createContainer(request));
  const { id } = await pastConflict(create, () => freeName(engine, spec));
  if (spec.runtime) await requireRuntime(engine, id, spec.runtime);
  return id;
}

/** Undefined means that the engine said there is none. */
export async function inspectContainer(engine: Engine, name: string): Promise<ContainerDetails | undefined> {
  const found = await engine
    .ask(`describe ${name}`, (client) => client.getContainer(name).inspect())
    .catch(tolerate(404));
  return (
    found && {
      id: found.Id,
      name: found.Name.replace(/^\//, ""),
      running: found.State.Running || found.State.Paused,
      paused: found.State.Paused,
      labels: found.Config.Labels ?? {},
      imageId: found.Image,
      exitCode: found.State.ExitCode,
      outOfMemory: found.State.OOMKilled,
      startedAt: found.State.StartedAt,
    }
  );
}

async function containersWhere(engine: Engine, filters: Record<string, string[]>): Promise<Container[]> {
  const found = await engine.ask(
    "list containers",
    (client) => client.listContainers({ all: true, filters }),
    LIST_PATIENCE_MS,
  );
  return found.map(({ Id, Names, State, Labels, ImageID }) => ({
    id: Id,
    name: Names[0]?.replace(/^\//, "") ?? Id,
    running: ["running", "paused", "restarting"].includes(State),
    paused: State === "paused",
    labels: Labels ?? {},
    imageId: ImageID,
  }));
}

/** Stopped ones too. */
export function listContainers(engine: Engine, labels: Labels): Promise<Container[]> {
  return containersWhere(engine, labelFilter(labels));
}

/** Unlike inspecting it, this does not wait while the engine starts a command in the container. */
export async function findContainer(engine: Engine, name: string): Promise<Container | undefined> {
  return (await containersWhere(engine, { name: [name] })).find((container) => container.name === name);
}

export async function startContainer(engine: Engine, name: string): Promise<void> {
  await engine.ask(`start ${name}`, (client) => client.getContainer(name).start()).catch(tolerate(304));
}

export async function stopContainer(engine: Engine, name: string): Promise<void> {
  await engine
    .ask(`stop ${name}`, (client) => client.getContainer(name).stop({ t: STOP_GRACE_SECONDS }))
    .catch(tolerate(304, 404));
}

export async function renameContainer(engine: Engine, id: string, name: string): Promise<void> {
  await engine.ask(`rename ${id}`, (client) => client.getContainer(id).rename({ name }));
}

export async function removeContainer(engine: Engine, name: string): Promise<void> {
  const remove = () =>
    engine.ask(`remove ${name}`, (client) => client.getContainer(name).remove({ force: true, v: true }));
  await pastConflict(remove).catch(tolerate(404));
}

/** The engine's word that the container has stopped. It never comes if its virtual machine went away first. */
async function waitForExit(engine: Engine, container: string, abortSignal: AbortSignal): Promise<void> {
  const { stopped } = await engine.ask(`watch ${container}`, async (client) => ({
    stopped: client.getContainer(container).wait({ abortSignal }),
  }));
  await stopped;
}

/** Resolves when the container's present run is over. That may be days, and an engine that is away is waited for. */
export async function untilStopped(engine: Engine, name: string, startedAt?: string): Promise<void> {
  const isOver = (found: ContainerDetails | undefined) =>
    !found?.running || found.startedAt !== (startedAt ?? found.startedAt);
  do {
    const round = new AbortController();
    const { signal } = round;
    const pause = sleep(RECHECK_MS, undefined, { signal });
    const exited = waitForExit(engine, name, signal).then(() => true, ignoredAs(false));
    await Promise.race([pause, exited.then((hasExited) => hasExited || pause)]);
    round.abort();
  } while (!(await inspectContainer(engine, name).then(isOver, ignoredAs(false))));
}

export async function pauseContainer(engine: Engine, name: string): Promise<void> {
  await engine.ask(`pause ${name}`, (client) => client.getContainer(name).pause());
}

export async function unpauseContainer(engine: Engine, name: string): Promise<void> {
  await engine.ask(`unpause ${name}`, (client) => client.getContainer(name).unpause());
}

/** The last lines that a container printed. */
export async function lastOutput(engine: Engine, name: string, lines: number): Promise<string> {
  const frames = await engine.ask(`read the output of ${name}`, (client) =>
    client.getContainer(name).logs({ stdout: true, stderr: true, tail: lines }),
  );
  let text = "";
  for (let rest = Buffer.from(frames); rest.length >= HEADER_BYTES; ) {
    const end = HEADER_BYTES + rest.readUInt32BE(4);
    text += rest.toString("utf8", HEADER_BYTES, end);
    rest = rest.subarray(end);
  }
  return text;
}
