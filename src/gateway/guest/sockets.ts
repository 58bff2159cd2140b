import { existsSync, mkdirSync, readFileSync, statSync, watch } from "node:fs";
import { createServer, type Server } from "node:net";
import { join } from "node:path";
import { createSecureContext, type SecureContext } from "node:tls";
import { listNames, readText, removeFile } from "../../core/files.ts";
import { complain } from "./complain.ts";
import { AUTHORITY_FILE, CURRENT_FILE, type Grant, ROOTS_FILE } from "./grant.ts";
import { IN_FORCE_FILE, inForceWriter } from "./in-force.ts";
import { maskEndpoint } from "./masking.ts";
import { SessionProxy, type Surroundings } from "./proxy.ts";
import { keeperGrant, servedGrant } from "./served.ts";
import { tokensFileOf } from "./tokens.ts";
import { Traffic } from "./traffic.ts";

/** Changes made on the host raise no event inside some virtual machines. */
const POLL_MS = 400;
/** A tunnel may never close by itself. */
const LONGEST_DRAIN_MS = 3_600_000;
/** Searchable and not listable, so a sandbox reaches only the socket whose name it was given. */
const UNLISTABLE = 0o311;

export interface Folders {
  grants: string;
  traffic: string;
  sockets: string;
}

/** What `load` makes of some files, made again when one has changed. */
function fresh<T>(paths: string[], load: () => T): () => T {
  let held: { version: string; value: T } | undefined;
  return () => {
    const stats = paths.map((path) => statSync(path, { throwIfNoEntry: false }));
    const version = stats.map((one) => `${one?.ino} ${one?.mtimeMs} ${one?.size}`).join();
    if (held?.version !== version) held = { version, value: load() };
    return held.value;
  };
}

/** A gateway that only tunnels never loads the certificate library. */
async function issueContext(keyFile: string, hosts: string[]): Promise<SecureContext> {
  const { serverIdentity } = await import("./certificates.ts");
  return createSecureContext(await serverIdentity(readFileSync(keyFile, "utf8"), hosts));
}

/** The gateway's trust in servers, and the sandboxes' in the gateway. */
function trustIn(folder: string): Pick<Surroundings, "roots" | "identity"> {
  const [rootsFile, keyFile] = [join(folder, ROOTS_FILE), join(folder, AUTHORITY_FILE)];
  const issued = fresh([keyFile], () => new Map<string, Promise<SecureContext>>());
  return {
    roots: fresh([rootsFile], () => createSecureContext({ ca: readFileSync(rootsFile) })),
    identity(hosts) {
      const contexts = issued();
      const context = contexts.get(`${hosts}`) ?? issueContext(keyFile, hosts);
      contexts.set(`${hosts}`, context);
      context.catch(() => contexts.delete(`${hosts}`));
      return context;
    },
  };
}

function readGrant(path: string): Grant | undefined {
  try {
    return servedGrant(path);
  } catch {
    complain(`${path} cannot be read, so its session reaches nothing`);
    return undefined;
  }
}

interface Served {
  grant: () => Grant | undefined;
  proxy: SessionProxy;
  traffic: Traffic | undefined;
  server: Server;
  socket: string;
}

/** For a gateway that a newer one may replace. */
export interface Succession {
  id: string;
  onDrained(): void;
}

/** Gives each grant in a folder a Unix socket of its own, for as long as the grant is there. */
export function serveGrants(folders: Folders, succession?: Succession): () => void {
  const trust = trustIn(folders.grants);
  const served = new Map<string, Served>();
  const sayInForce = inForceWriter(join(folders.traffic, IN_FORCE_FILE));
  let stopped = false;
  let replacedAt: number | undefined;
  const isReplaced = () =>
    succession !== undefined &&
    (readText(join(folders.grants, CURRENT_FILE)) ?? succession.id) !== succession.id;

  function serve(name: string, isKeeper: boolean): Served | undefined {
    const path = join(folders.grants, name);
    const current = fresh([path, tokensFileOf(path)], () =>
      isKeeper ? keeperGrant(readGrant(path)) : readGrant(path),
    );
    const socket = current()?.socket;
    if (!socket) return undefined;
    // A later session may take the same id, and the earlier one's socket must not reach its grant.
    const grant = () => [current()].find((now) => now?.socket === socket && !stopped);
    // What a harness is refused while it renews a login is not for the user to allow.
    const traffic = isKeeper ? undefined : new Traffic(join(folders.traffic, name));
    const proxy = new SessionProxy({
      ...trust,
      grant,
      record: (endpoint, ...rest) => {
        if (replacedAt === undefined) traffic?.record(maskEndpoint(current(), endpoint), ...rest);
      },
    });
    removeFile(join(folders.sockets, socket));
    const server = createServer({ allowHalfOpen: true }, (client) => proxy.accept(client));
    server.on("error", complain).listen(join(folders.sockets, socket));
    return { grant, proxy, traffic, server, socket: join(folders.sockets, socket) };
  }

  /** It takes no more connections, and the traffic files are its successor's. A revoked grant still cuts what flows. */
  function drain(): void {
    for (const { proxy, traffic, server } of served.values()) {
      if (replacedAt === undefined) server.close();
      traffic?.close();
      proxy.review();
    }
    replacedAt ??= performance.now();
    const isIdle = [...served.values()].every(({ proxy }) => proxy.isIdle);
    if (isIdle || performance.now() - replacedAt > LONGEST_DRAIN_MS) succession?.onDrained();
  }

  function followGrants(): void {
    const lists: Record<string, string[]> = {};
    for (const [name, { grant, proxy, traffic, server, socket }] of served) {
      // Read first, so that the list is said to be in force only once the tunnels that it forbids have been cut.
      const listed = grant()?.listed;
      proxy.review();
      if (listed) {
        lists[name] = listed;
        // The gateway that this one replaces removes the file as it stops listening.
        if (server.listening && !existsSync(socket)) server.close().listen(socket);
        continue;
      }
      server.close();
      traffic?.close();
      served.delete(name);
    }
    for (const name of stopped ? [] : listNames(folders.grants)) {
      const session = name.endsWith(".json") && (served.get(name) ?? serve(name, false));
      if (!session) continue;
      served.set(name, session);
      const keeper = session.grant()?.keeper && (served.get(`${name} keeper`) ?? serve(name, true));
      if (keeper) served.set(`${name} keeper`, keeper);
    }
    if (!stopped) sayInForce(lists);
  }

  mkdirSync(folders.sockets, { recursive: true, mode: UNLISTABLE });
  const look = () => (replacedAt !== undefined || isReplaced() ? drain() : followGrants());
  // A drained one that the engine has started again only waits to be removed.
  const timer = setInterval(isReplaced() ? () => {} : look, POLL_MS);
  if (isReplaced()) return () => clearInterval(timer);
  const watcher = watchIfPossible(folders.grants, look);
  look();
  return () => {
    stopped = true;
    clearInterval(timer);
    watcher?.close();
    look();
  };
}

/** A machine can run out of watches, and polling then does the work alone. */
function watchIfPossible(folder: string, onChange: () => void): { close(): void } | undefined {
  try {
    return watch(folder, onChange).on("error", complain);
  } catch {
    return undefined;
  }
}
