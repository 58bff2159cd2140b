import { join } from "node:path";
import { GUEST } from "../../core/paths.ts";
import type { Mount } from "../../core/sandbox.ts";
import { createContainer, HOSTS_FILE, startContainer } from "../../engine/containers.ts";
import type { BuiltImage } from "../../engine/images/ensure.ts";
import { LABEL, repoLabels, SANDBOX_KIND, sessionLabels } from "../../engine/labels.ts";
import { ensureNetwork } from "../../engine/networks.ts";
import type { Planned } from "../backend.ts";
import { bootArguments, containerEnv } from "../boot.ts";
import { DIRECT_SOCKET_DAEMON, directSocketMount } from "../direct-socket.ts";
import { stampLabels } from "../plan/stamp.ts";
import { stageFiles, stageMounts, stageProfile } from "../stage.ts";
import { worktreeLabel } from "./worktree-label.ts";

async function prepareStart(planned: Planned): Promise<void> {
  const { engine, session, plan } = planned;
  await stageProfile(planned);
  stageMounts(plan.mounts);
  if (plan.network !== "none") await ensureNetwork(engine, plan.network, repoLabels(session.repo));
}

export async function restartContainer(planned: Planned): Promise<void> {
  await prepareStart(planned);
  await startContainer(planned.engine, planned.session.container);
}

/** With this, Docker skips its network set-up. Services would then have no such file, as they share the network. */
function ownHostsFile({ engine, session, plan, input }: Planned): Mount[] {
  if (plan.network !== "none" || engine.facts.isPodman || input.profile.settings.services.length > 0)
    return [];
  const path = join(session.run, "hosts");
  stageFiles([{ path, content: `127.0.0.1 localhost ${session.id}\n::1 ip6-localhost\n`, mode: 0o644 }]);
  return [{ kind: "bind", source: path, target: HOSTS_FILE, readOnly: true }];
}

export async function runContainer(planned: Planned, image: BuiltImage): Promise<void> {
  const { engine, session, plan, input } = planned;
  await prepareStart(planned);
  const hasDirectSocket = !engine.facts.inVirtualMachine && !plan.runtime;
  const direct = hasDirectSocket ? [directSocketMount(session)] : [];
  stageMounts(direct);
  const daemons = [[`${GUEST.bin}/watch-mask`], ...(hasDirectSocket ? [DIRECT_SOCKET_DAEMON] : [])];
  await createContainer(engine, {
    name: session.container,
    image: image.tag,
    command: [`${GUEST.bin}/boot`, ...bootArguments(plan, daemons)],
    user: input.user,
    labels: {
      ...sessionLabels(session),
      ...stampLabels(plan.stamp),
      [LABEL.kind]: SANDBOX_KIND,
      ...worktreeLabel(session),
    },
    env: containerEnv(plan, image),
    mounts: [...plan.mounts, ...ownHostsFile(planned), ...direct],
    network: plan.network,
    workdir: GUEST.work,
    hostname: session.id,
    // A project's own configuration calls a service by its name, and the services share this file.
    extraHosts: input.profile.settings.services.map((name) => `${name}:127.0.0.1`),
    limits: plan.limits,
    runtime: plan.runtime,
  });
  await startContainer(engine, session.container);
}
