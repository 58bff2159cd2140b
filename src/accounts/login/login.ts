import { OmhError, UsageError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Repo } from "../../core/session.ts";
import { shellCommand } from "../../core/text.ts";
import { readUntrusted } from "../../core/untrusted.ts";
import { type Adapter, loadAdapter } from "../../harness/adapter.ts";
import { adapterNames } from "../../harness/names.ts";
import { homeOf } from "../../harness/places.ts";
import { fill } from "../../harness/template.ts";
import { loadProfile } from "../../profile/profile.ts";
import { noSuchEntry } from "../../profile/selection.ts";
import type { McpServer } from "../../profile/types.ts";
import { type Program, programFor, runInSandbox } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { lastUsedSession, readRecord } from "../../session/records.ts";
import { companionFiles, encoded, type HomeReader, loginIn, type Secret, tokensAt } from "../capture.ts";
import { parseTokens } from "../guest/tokens.ts";
import { serverLoginFolder, withServerLogin } from "../logins.ts";
import { changeAccount } from "../store.ts";
import { browsing, withBrowser } from "./browser.ts";
import { withBareSandbox } from "./scratch.ts";
import { tokenShown } from "./screen.ts";
import { refreshFor } from "./server-refresh.ts";

export interface LoginContext {
  repo: Repo | undefined;
  reporter: Reporter;
  /** Gives the program the user's terminal, and returns its exit code, or undefined if the user left it. */
  converse(sandbox: Sandbox, program: Program, interruptible: boolean): Promise<number | undefined>;
  columns: number;
}

const SCREEN = ".omh-login-screen";

function homeReader({ session }: Sandbox, adapter: Adapter): HomeReader {
  return (path) => readUntrusted(homeOf(session, adapter.name), path);
}

export class LoginFailed extends OmhError {}

function failure(adapter: Adapter, fault: string, retry: string): OmhError {
  return new LoginFailed("login_failed", `${adapter.name}'s login ${fault}, so nothing was stored`, {
    remedy: `Try again: ${retry}`,
  });
}

interface Attempt {
  adapter: Adapter;
  /** A subcommand such as `login`. With none, the harness's own screen opens. */
  args: string[];
  retry: string;
  recorded?: boolean;
}

async function perform(sandbox: Sandbox, attempt: Attempt, context: LoginContext): Promise<void> {
  const { adapter, args, retry, recorded } = attempt;
  const isSubcommand = args.length > 0;
  const login = isSubcommand
    ? [`${GUEST.bin}/harness`, adapter.bin, ...args]
    : programFor(sandbox, adapter.name, []).command;
  const command = recorded ? ["script", "-qefc", shellCommand(login), `${GUEST.home}/${SCREEN}`] : login;
  const program = { name: adapter.name, command: browsing(command) };
  const code = await withBrowser(sandbox, context.reporter, () =>
    context.converse(sandbox, program, isSubcommand),
  );
  if (code !== 0) throw failure(adapter, code ? `ended with status ${code}` : "was given up", retry);
}

async function savedLogin(sandbox: Sandbox, adapter: Adapter): Promise<Secret | undefined> {
  const read = homeReader(sandbox, adapter);
  const probe = adapter["token-probe"];
  if (adapter.token.length > 0 || !probe) return loginIn(adapter, read);
  const { code, stdout } = await runInSandbox(sandbox, ["bash", "-c", probe.run]);
  if (code !== 0 || !stdout.includes(probe.ready ?? "")) return undefined;
  const files = companionFiles(adapter, read);
  const { mirror } = adapter.auth;
  if (!mirror) return { files };
  const printed = await runInSandbox(sandbox, ["bash", "-c", mirror.run, "mirror", GUEST.home], {
    input: "",
  });
  const tree = parseTokens(mirror.file, Buffer.from(printed.stdout));
  return tree && { files: { ...files, [mirror.file]: encoded(mirror.file, tree) } };
}

export function canLogIn(adapter: Adapter): boolean {
  return adapter.token.length > 0 || Boolean(adapter["token-probe"] ?? adapter.auth["long-lived"]);
}

/** Runs the harness's real login. Unless it is to be `inside`, a long-lived token is taken where there is one. */
export function logIn(adapter: Adapter, inside: boolean, context: LoginContext): Promise<Secret> {
  const { repo, reporter, columns } = context;
  const longLived = inside ? undefined : adapter.auth["long-lived"];
  const retry = `omh auth ${adapter.name}${inside ? " --inside" : ""}`;
  return withBareSandbox(
    { repo, harness: adapter.name, purpose: { kind: "login" } },
    reporter,
    async (sandbox) => {
      if (adapter.login && !longLived) reporter.notice(adapter.login);
      const { args } = longLived ?? adapter.auth;
      await perform(sandbox, { adapter, args, retry, recorded: Boolean(longLived) }, context);
      if (longLived) {
        const value = await tokenShown(homeReader(sandbox, adapter)(SCREEN), longLived.pattern, columns);
        if (value) return { key: { variable: longLived.key, value } };
        throw failure(adapter, "showed no token", `${retry}\nOr paste one: omh auth set ${adapter.name}`);
      }
      const secret = await savedLogin(sandbox, adapter);
      if (secret) return secret;
      throw failure(adapter, "saved no token", retry);
    },
  );
}

/** The named harness, or else the one that this repository used last. */
export function harnessFor(repo: Repo, named: string | undefined): Adapter {
  const last = lastUsedSession(repo);
  const recent = adapterNames().find((one) => one === (last && readRecord(last)?.harness));
  return loadAdapter(named ?? recent ?? "claude");
}

export function remoteServer(repo: Repo, adapter: Adapter, name: string): McpServer {
  const { mcp } = loadProfile(repo);
  const server = mcp.find((one) => one.name === name);
  if (!server)
    throw noSuchEntry(
      "mcp",
      name,
      mcp.map((one) => one.name),
    );
  if (server.transport === "stdio") {
    throw new UsageError(
      `${name} runs in the sandbox, so it has no login`,
      `Give it a token: omh repo set mcp.${name}.env.<VARIABLE> <value>`,
    );
  }
  if (adapter.auth.mcp) return server;
  throw new OmhError("unsupported", `${adapter.name} has no command that logs in to an MCP server`, {
    remedy: "Give the server a token as a header: omh config mcp add --help",
  });
}

/** The login is for this repository alone, and joins its logins to other servers. */
export async function logInToServer(
  adapter: Adapter,
  server: McpServer,
  context: LoginContext & { repo: Repo },
): Promise<void> {
  const { repo, reporter } = context;
  const { args = [], token = "", only = [] } = adapter.auth.mcp ?? {};
  const retry = `omh auth mcp ${server.name}\nIf it was refused a host, allow that first: omh allow <host>`;
  const request = { repo, harness: adapter.name, server, purpose: { kind: "login" } } as const;
  const { tree, refresh } = await withBareSandbox(request, reporter, async (sandbox) => {
    await perform(sandbox, { adapter, args: fill(args, { name: server.name }), retry }, context);
    const tree = tokensAt(homeReader(sandbox, adapter), token, only);
    if (!tree) throw failure(adapter, "saved no token", retry);
    return { tree, refresh: await refreshFor(sandbox, adapter, server, tree) };
  });
  await changeAccount(serverLoginFolder(repo, adapter.name), (before) => {
    const earlier = parseTokens(token, Buffer.from(before?.files?.[token] ?? "", "base64"));
    return {
      files: { [token]: encoded(token, withServerLogin(adapter, earlier ?? {}, tree)) },
      servers: { ...before?.servers, [server.name]: refresh },
    };
  });
}
