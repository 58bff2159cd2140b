import { existsSync, rmSync } from "node:fs";
import { join, posix } from "node:path";
import { digest } from "../../core/digest.ts";
import { makeDirectory } from "../../core/files.ts";
import { withLock } from "../../core/lock.ts";
import { GUEST } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Mount } from "../../core/sandbox.ts";
import type { Session } from "../../core/session.ts";
import { allDone } from "../../core/settled.ts";
import { writeUntrusted } from "../../core/untrusted.ts";
import {
  type ContainerDetails,
  createContainer,
  inspectContainer,
  removeContainer,
  startContainer,
  stopContainer,
} from "../../engine/containers.ts";
import { finish, startExec } from "../../engine/exec.ts";
import { LABEL, sessionLabels } from "../../engine/labels.ts";
import type { KeeperTask, KeptLogin } from "../../guest/login/keeper.ts";
import { loginsOf } from "../../harness/accounts/logins.ts";
import { homeOf } from "../../harness/places.ts";
import { runInSandbox } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

const SERVES = "omh.serves";
const REPORT = "/tmp/report";
const INSIDE = { home: "/omh/home", records: "/omh/records", logins: "/omh/logins" };

const keeperName = ({ container }: Session) => `${container}-login`;
const recordsOf = ({ run }: Session) => join(run, "logins");
const bind = (source: string, target: string): Mount => ({ kind: "bind", source, target });

/** It shares the sandbox's network and home, but the sandbox cannot reach it or the stores that it mounts. */
async function startKeeper(
  { engine, session, input, plan }: Sandbox,
  beside: ContainerDetails,
  harness: string,
  logins: Record<string, KeptLogin>,
  serves: string,
): Promise<void> {
  const stores = Object.entries(logins).map(([id, login]) => ({
    id,
    login,
    folder: `${INSIDE.logins}/${id}`,
  }));
  const task: KeeperTask = {
    home: INSIDE.home,
    record: `${INSIDE.records}/${harness}.json`,
    logins: Object.fromEntries(stores.map(({ id, login, folder }) => [id, { ...login, folder }])),
  };
  makeDirectory(recordsOf(session));
  await createContainer(engine, {
    name: keeperName(session),
    image: beside.imageId,
    command: ["/usr/bin/node", `${GUEST.bin}/login-keeper.mjs`, JSON.stringify(task), REPORT],
    user: input.user,
    labels: { ...sessionLabels(session), [LABEL.kind]: "login", [SERVES]: serves },
    env: Object.fromEntries(
      Object.entries(plan.env).filter(([name]) => /_proxy$|^CURL_CA_BUNDLE$/i.test(name)),
    ),
    mounts: [
      ...plan.mounts.filter(
        ({ target }) => target === GUEST.bin || plan.env.CURL_CA_BUNDLE?.startsWith(`${target}/`),
      ),
      bind(homeOf(session, harness), INSIDE.home),
      bind(recordsOf(session), INSIDE.records),
      ...stores.map(({ login, folder }) => bind(login.folder, folder)),
    ],
    network: `container:${beside.id}`,
  });
  await startContainer(engine, keeperName(session));
}

async function awaitFirstStep({ engine, session }: Sandbox, reporter: Reporter): Promise<void> {
  const wait = ["timeout", "45", "sh", "-c", `until cat ${REPORT} 2>/dev/null; do sleep 0.01; done`];
  const { code, stdout } = await finish(await startExec(engine, keeperName(session), wait));
  if (code !== 0 || stdout) reporter.warn(`${session.id} may be without its login: ${stdout || "no answer"}`);
}

/** Lets it take a last look at the home first. */
export async function stopKeeper({ engine, session }: Pick<Sandbox, "engine" | "session">): Promise<void> {
  await stopContainer(engine, keeperName(session));
  await removeContainer(engine, keeperName(session));
}

/** Gives a running sandbox its stored logins, and has them kept in step for as long as it runs. */
export async function keepLogins(
  sandbox: Sandbox,
  reporter: Reporter,
  openNetwork = async () => {},
): Promise<void> {
  const { engine, session, input } = sandbox;
  const { adapter, credential, standIn } = input;
  if (!adapter || standIn) return;
  for (const [path, text] of Object.entries(credential.decoys ?? {}))
    writeUntrusted(homeOf(session, adapter.name), posix.relative(GUEST.home, path), text, 0o600);
  const logins = loginsOf(
    adapter,
    credential,
    session.repo,
    input.profile.mcp.map(({ name }) => name),
  );
  if (input.seat) delete logins.servers;
  const record = join(recordsOf(session), `${adapter.name}.json`);
  const isWanted = Object.keys(logins).length > 0;
  if (!isWanted && !existsSync(record)) return;

  const look = async () => {
    const [beside, keeper] = await Promise.all(
      [session.container, keeperName(session)].map((name) => inspectContainer(engine, name)),
    );
    const serves = digest(JSON.stringify([beside?.id, beside?.startedAt, logins]));
    return beside && !(keeper?.running && keeper.labels[SERVES] === serves) && { beside, serves };
  };
  if (!(await look())) return;
  await withLock(keeperName(session), async () => {
    const needed = await look();
    if (!needed) return;
    // A login that is due is refreshed before the harness starts. Any command waits for the way out.
    await allDone([stopKeeper(sandbox), openNetwork(), runInSandbox(sandbox, ["true"])]);
    await startKeeper(sandbox, needed.beside, adapter.name, logins, needed.serves);
    await awaitFirstStep(sandbox, reporter);
    if (isWanted) return;
    // It ran only to take the last account's login out of the home.
    await stopKeeper(sandbox);
    rmSync(record, { force: true });
  });
}
