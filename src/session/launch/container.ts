import { statSync } from "node:fs";
import { join } from "node:path";
import { GUEST } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Mount } from "../../core/sandbox.ts";
import type { Session } from "../../core/session.ts";
import { shellCommand } from "../../core/text.ts";
import { type Container, createContainer, HOSTS_FILE, startContainer } from "../../engine/containers.ts";
import { type BuiltImage, ensureImage } from "../../engine/images/ensure.ts";
import { LABEL, repoLabels, SANDBOX_KIND, sessionLabels } from "../../engine/labels.ts";
import { ensureNetwork } from "../../engine/networks.ts";
import { prepareHome } from "../../harness/home.ts";
import { DIRECT_SOCKET_DAEMON, directSocketMount } from "../../sandbox/direct-socket.ts";
import type { Plan } from "../../sandbox/plan/plan.ts";
import { stampLabels } from "../../sandbox/plan/stamp.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { stageFiles, stageGuest, stageMounts } from "./stage.ts";

const WORKTREE_LABEL = "omh.worktree-inode";
const USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

const inodeOf = (path: string) => `${statSync(path, { bigint: true, throwIfNoEntry: false })?.ino}`;

/** A bind mount follows the inode, so a worktree that was made again is not the one in the container. */
export function lostWorktree(session: Session, container: Container): boolean {
  const mounted = container.labels[WORKTREE_LABEL];
  return mounted !== undefined && mounted !== inodeOf(session.worktree);
}

export function ensureSandboxImage(
  { engine, plan, input }: Sandbox,
  reporter: Reporter,
): Promise<BuiltImage> {
  return ensureImage(engine, plan.recipe, { reporter, caFile: input.profile.settings.ca_cert });
}

/** Brings the host's side of the mounts up to date. Safe while the sandbox runs. */
export async function stageProfile({ session, plan, input }: Sandbox): Promise<void> {
  stageGuest();
  stageFiles(plan.files);
  const { env: keys, login } = input.credential;
  const hasLoginOutside = login?.kept.inside === false;
  await prepareHome(session, input.adapter, input.profile, { keys, hasLoginOutside }, input.standIn);
}

async function prepareStart(sandbox: Sandbox): Promise<void> {
  const { engine, session, plan } = sandbox;
  await stageProfile(sandbox);
  stageMounts(plan.mounts);
  if (plan.network !== "none") await ensureNetwork(engine, plan.network, repoLabels(session.repo));
}

export async function restartContainer(sandbox: Sandbox): Promise<void> {
  await prepareStart(sandbox);
  await startContainer(sandbox.engine, sandbox.session.container);
}

/** With this, Docker skips its network set-up. Services would then have no such file, as they share the network. */
function ownHostsFile({ engine, session, plan, input }: Sandbox): Mount[] {
  if (plan.network !== "none" || engine.facts.isPodman || input.profile.settings.services.length > 0)
    return [];
  const path = join(session.run, "hosts");
  stageFiles([{ path, content: `127.0.0.1 localhost ${session.id}\n::1 ip6-localhost\n`, mode: 0o644 }]);
  return [{ kind: "bind", source: path, target: HOSTS_FILE, readOnly: true }];
}

export const bootArguments = (plan: Plan, more: string[][] = []): string[] =>
  [...plan.daemons, ...more].map((daemon) => `exec ${shellCommand(daemon)}`);

export function containerEnv(plan: Plan, image: BuiltImage): Record<string, string> {
  const PATH = [...plan.path, plan.env.PATH ?? image.env.PATH ?? USUAL_PATH].join(":");
  return {
    ...plan.env,
    PATH,
    OMH_PATH: PATH,
    OMH_PREPARATIONS: plan.preparations.map(shellCommand).join(" && "),
  };
}

export async function runContainer(sandbox: Sandbox, image: BuiltImage): Promise<void> {
  const { engine, session, plan, input } = sandbox;
  await prepareStart(sandbox);
  const hasDirectSocket = !engine.facts.inVirtualMachine;
  const side = hasDirectSocket ? [directSocketMount(session)] : [];
  stageMounts(side);
  await createContainer(engine, {
    name: session.container,
    image: image.tag,
    command: [`${GUEST.bin}/boot`, ...bootArguments(plan, hasDirectSocket ? [DIRECT_SOCKET_DAEMON] : [])],
    user: input.user,
    labels: {
      ...sessionLabels(session),
      ...stampLabels(plan.stamp),
      [LABEL.kind]: SANDBOX_KIND,
      [WORKTREE_LABEL]: inodeOf(session.worktree),
    },
    env: containerEnv(plan, image),
    mounts: [...plan.mounts, ...ownHostsFile(sandbox), ...side],
    network: plan.network,
    workdir: GUEST.work,
    hostname: session.id,
    // A project's own configuration calls a service by its name, and the services share this file.
    extraHosts: input.profile.settings.services.map((name) => `${name}:127.0.0.1`),
    limits: plan.limits,
  });
  await startContainer(engine, session.container);
}
