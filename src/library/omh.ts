import { resolve } from "node:path";
import { type Context, PROCESS_CONTEXT, withContext } from "../core/context.ts";
import { maskDebugLinesWith } from "../core/debug.ts";
import { isOmhError, OmhError, UsageError } from "../core/errors.ts";
import { type Reporter, silentReporter } from "../core/reporter.ts";
import { type Session, SHELL } from "../core/session.ts";
import { sessionsOf } from "../home/sessions.ts";
import { backgroundArguments, notePrompt } from "../overview/prompt.ts";
import { waitForTurn } from "../overview/wait.ts";
import { startDetached } from "../sandbox/attach.ts";
import { programFor, runInSandbox } from "../sandbox/run.ts";
import { mask } from "../secrets/masking/mask.ts";
import { startSandbox, withSandbox } from "../session/launch/launch.ts";
import { openCheckout } from "../session/moved.ts";
import { findSession, readRecord } from "../session/records.ts";
import { commitFiles, keepCommits } from "../work/commit.ts";
import { withDiff } from "../work/diff.ts";
import { removeSession } from "../work/remove.ts";
import type * as Api from "./types.ts";

export { OmhError };

/** Runs an operation in the context of one `createOmh`. */
type Run = <T>(operation: (reporter: Reporter) => Promise<T>) => Promise<T>;

/** A caller is likely to log a failure, so it is masked as the command line's would be. */
function rethrowMasked(error: unknown): never {
  if (!isOmhError(error)) throw error;
  const { message, stack, remedy, evidence } = error;
  const masked = Object.entries({ message, stack, remedy, evidence }).map(([key, text]) => [
    key,
    text && mask(text),
  ]);
  throw Object.assign(error, Object.fromEntries(masked));
}

function runnerFor({
  cwd,
  home,
  env = PROCESS_CONTEXT.env,
  platform,
  clock,
  onNotice,
  log,
}: Api.OmhOptions): Run {
  const given: Context = {
    cwd: resolve(cwd),
    env: home === undefined ? { ...env } : { ...env, OMH_HOME: resolve(home) },
    platform: platform ?? PROCESS_CONTEXT.platform,
    clock: clock && (() => Math.round(clock())),
    log,
  };
  const say = (text: string) => onNotice?.(mask(text));
  const reporter = { ...silentReporter, notice: say, warn: say };
  return (operation) => withContext(given, () => (async () => operation(reporter))().catch(rethrowMasked));
}

async function createSession(options: Api.CreateOptions, reporter: Reporter): Promise<Session> {
  const { harness = SHELL, prompt, name, base, dirty, account } = options;
  if (prompt !== undefined && harness === SHELL)
    throw new UsageError("a prompt needs an agent", 'Name one: create({ harness: "claude", prompt })');
  const purpose = { kind: "interactive" } as const;
  const request = { repo: openCheckout(reporter), purpose, new: true, harness, name, base, dirty, account };
  return withSandbox(request, reporter, async ({ sandbox }) => {
    for (const notice of sandbox.plan.notices) reporter.notice(notice);
    if (prompt === undefined) return sandbox.session;
    // The harness would take a leading dash for a flag.
    const args = backgroundArguments(sandbox, [prompt.replace(/^-/, " -")]);
    notePrompt(sandbox, harness, args);
    await startDetached(sandbox, programFor(sandbox, harness, args));
    return sandbox.session;
  });
}

function commit(session: Session, { keep, message, verify = true }: Api.CommitOptions, reporter: Reporter) {
  if (keep && message === undefined) return keepCommits(session, { noVerify: !verify }, reporter);
  if (!keep && message?.trim()) return commitFiles(session, message, { noVerify: !verify }, reporter);
  throw new UsageError("commit takes either keep or a message", "For example: commit({ keep: true })");
}

function patchOf(session: Session): Promise<string> {
  return withDiff(session, {}, async (diff) => {
    let patch = "";
    for await (const line of diff.lines({ patch: true })) patch += `${line}\n`;
    return patch;
  });
}

function handleOf(session: Session, run: Run): Api.Session {
  const { id, branch, worktree } = session;
  const use = <T>(operation: (reporter: Reporter) => Promise<T>) =>
    run((reporter) => {
      if (readRecord(session)) return operation(reporter);
      throw new OmhError("session_not_found", `${id} has been removed`, {
        remedy: "List the others: sessions.list()",
      });
    });
  return {
    id,
    branch,
    worktree,
    exec: (argv, { input, env } = {}) =>
      use(async (reporter) => {
        if (argv.length === 0)
          throw new UsageError("exec needs a program", 'For example: exec(["npm", "test"])');
        return runInSandbox(await startSandbox(session, reporter), argv, { input, env });
      }),
    wait: ({ timeoutMs } = {}) => use(() => waitForTurn(session, timeoutMs)),
    diff: () => use(() => patchOf(session)),
    commit: (options) => use((reporter) => commit(session, options, reporter)),
    remove: ({ discard } = {}) => use((reporter) => removeSession(session, { yes: discard }, reporter)),
  };
}

export function createOmh(options: Api.OmhOptions): Api.Omh {
  maskDebugLinesWith(mask);
  const run = runnerFor(options);
  return {
    sessions: {
      create: (wanted = {}) => run(async (reporter) => handleOf(await createSession(wanted, reporter), run)),
      get: (id) => run(async (reporter) => handleOf(findSession(openCheckout(reporter), id), run)),
      list: () =>
        run(async (reporter) => sessionsOf(openCheckout(reporter)).map((session) => handleOf(session, run))),
    },
  };
}
