import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { allDone } from "../../core/all-done.ts";
import { ignoredAs } from "../../core/debug.ts";
import { digest } from "../../core/digest.ts";
import { makeDirectory, removeFile } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Mount } from "../../core/sandbox.ts";
import type { Session } from "../../core/session.ts";
import {
  type ContainerDetails,
  createContainer,
  inspectContainer,
  removeContainer,
  startContainer,
  stopContainer,
} from "../../engine/containers.ts";
import { LABEL, LOGIN_KIND, sessionLabels } from "../../engine/labels.ts";
import { readGrant, tokensFile } from "../../gateway/grants.ts";
import { homeOf } from "../../harness/places.ts";
import { withLock } from "../../home/lock.ts";
import { call, containerGuest } from "../../sandbox/call.ts";
import type { PlanInput } from "../../sandbox/plan/input.ts";
import { keeperNetwork } from "../../sandbox/plan/network.ts";
import { may } from "../../sandbox/plan/purpose.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { KeeperTask } from "../guest/keeper.ts";
import { serverLogins } from "../logins.ts";
import { renewalFaults } from "../status.ts";

const SERVES = "omh.serves";
const REPORT = "/tmp/report";
const INSIDE = { home: "/omh/home", records: "/omh/records", logins: "/omh/logins", tokens: "/omh/tokens" };
const START = `if [ -d /omh/net ]; then ${GUEST.bin}/relay & ${GUEST.bin}/relay ready; fi; exec "$@"`;

const keeperName = ({ container }: Session) => `${container}-login`;
const bind = (source: string, target: string): Mount => ({ kind: "bind", source, target });

/** What keeps a session's logins, with the host's paths. */
export function keeperTask(input: PlanInput, harness: string): KeeperTask {
  const { session, adapter, credential, profile, purpose } = input;
  const names = profile.mcp.map(({ name }) => name);
  const servers = adapter && may(purpose, "MCP servers") && serverLogins(adapter, session.repo, names);
  return {
    home: homeOf(session, harness),
    record: join(session.run, "logins", `${harness}.json`),
    gatewayFile: readGrant(session) && tokensFile(session),
    logins: { ...(credential.login && { account: credential.login.kept }), ...(servers && { servers }) },
  };
}

/** The same task as its container sees it, and the mounts that make it so. */
function mounted({ home, record, gatewayFile, logins }: KeeperTask): { task: KeeperTask; mounts: Mount[] } {
  const mounts = [bind(home, INSIDE.home)];
  const place = (file: string, folder: string) => {
    makeDirectory(dirname(file));
    mounts.push(bind(dirname(file), folder));
    return file.replace(dirname(file), () => folder);
  };
  const moved = Object.entries(logins).map(([id, login]) => {
    mounts.push(bind(login.folder, `${INSIDE.logins}/${id}`));
    return [id, { ...login, folder: `${INSIDE.logins}/${id}` }];
  });
  const task = {
    ...{ home: INSIDE.home, record: place(record, INSIDE.records), logins: Object.fromEntries(moved) },
    gatewayFile: gatewayFile && place(gatewayFile, INSIDE.tokens),
  };
  return { task, mounts };
}

/** It has a network of its own and its own way out, so the agent can reach neither it nor where it renews. */
async function startKeeper(
  { engine, session, input, plan }: Sandbox,
  beside: ContainerDetails,
  wanted: KeeperTask,
  serves: string,
): Promise<void> {
  const { task, mounts } = mounted(wanted);
  const network = wanted.gatewayFile && readGrant(session)?.keeper ? keeperNetwork(session) : {};
  const keeper = [GUEST.node, `${GUEST.bin}/login-keeper.mjs`, JSON.stringify(task), REPORT];
  await createContainer(engine, {
    name: keeperName(session),
    image: beside.imageId,
    command: ["/bin/sh", "-c", START, "start", ...keeper],
    user: input.user,
    labels: { ...sessionLabels(session), [LABEL.kind]: LOGIN_KIND, [SERVES]: serves },
    // Codex objects to a home under /tmp, where its throwaway one would be.
    env: { ...network.env, TMPDIR: "/var/tmp" },
    mounts: [
      ...plan.mounts.filter(({ target }) => target === GUEST.bin || target === GUEST.sockets),
      ...(network.mounts ?? []),
      ...mounts,
    ],
    network: "none",
  });
  await startContainer(engine, keeperName(session));
}

async function awaitFirstStep({ engine, session }: Sandbox, reporter: Reporter): Promise<void> {
  const keeper = containerGuest(engine, keeperName(session));
  const fault = await call(keeper, "awaitKeeperReport", { file: REPORT }).catch(ignoredAs("no answer"));
  if (fault) reporter.warn(`${session.id} may be without its login: ${fault}`);
}

/** Lets it store a renewal that is under way first. */
async function stopKeeper({ engine, session }: Sandbox): Promise<void> {
  await stopContainer(engine, keeperName(session));
  await removeContainer(engine, keeperName(session));
}

/** Gives a running sandbox its stored logins, and has them renewed for as long as it runs. */
export async function keepLogins(sandbox: Sandbox, reporter: Reporter): Promise<void> {
  const { engine, session, input } = sandbox;
  const { adapter, credential, standIn } = input;
  if (!adapter || standIn) return;
  const task = keeperTask(input, adapter.name);
  const isWanted = Object.keys(task.logins).length > 0;
  if (!isWanted && !existsSync(task.record)) return;

  const look = async () => {
    const [beside, keeper] = await Promise.all(
      [session.container, keeperName(session)].map((name) => inspectContainer(engine, name)),
    );
    const serves = digest(JSON.stringify([beside?.id, beside?.startedAt, task]));
    return beside && !(keeper?.running && keeper.labels[SERVES] === serves) && { beside, serves };
  };
  const replace = async () => {
    const needed = await look();
    if (!needed) return;
    // A login that is due is renewed before the harness starts, for which the gateway must be running.
    await allDone([stopKeeper(sandbox), sandbox.finishDeferred()]);
    removeFile(tokensFile(session));
    await startKeeper(sandbox, needed.beside, task, needed.serves);
    await awaitFirstStep(sandbox, reporter);
    if (isWanted) return;
    // It ran only to take the last account's login out of the home.
    await stopKeeper(sandbox);
    removeFile(task.record);
  };
  if (await look()) await withLock(keeperName(session), replace);
  for (const fault of renewalFaults(adapter.name, credential.account, task.logins)) reporter.warn(fault);
}
