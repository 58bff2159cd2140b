import { OmhError } from "../core/errors.ts";
import type { Session } from "../core/session.ts";
import { sessionsOf } from "../home/sessions.ts";
import type { Caller } from "../operations/caller.ts";
import * as operations from "../operations/sessions.ts";
import { openCheckout } from "../session/moved.ts";
import { findSession, readRecord } from "../session/records.ts";
import { masked, type Run } from "./run.ts";
import type * as Api from "./types.ts";

function handleOf(session: Session, run: Run): Api.Session {
  const { id, branch, worktree } = session;
  const use: Run = (operation) =>
    run((caller) => {
      if (readRecord(session)) return operation(caller);
      throw new OmhError("session_not_found", `${id} has been removed`, {
        remedy: "List the others: sessions.list()",
      });
    });
  const answer = <T extends object>(operation: (caller: Caller) => Promise<T>) =>
    use((caller) => operation(caller).then(masked));
  return {
    id,
    branch,
    worktree,
    status: () => answer(() => operations.status(session)),
    exec: (argv, options) => use((caller) => operations.exec(session, { ...options, argv }, caller)),
    wait: (options = {}) => answer(() => operations.wait(session, options)),
    async diff(options) {
      const { patch } = await answer((caller) =>
        operations.diff(session, { ...options, patch: true }, caller),
      );
      return patch ?? "";
    },
    log: () => answer(() => operations.log(session)),
    turns: () => answer(() => operations.turns(session)),
    commit: (options) => answer((caller) => operations.commit(session, { ...options }, caller)),
    sync: (options = {}) => answer((caller) => operations.sync(session, options, caller)),
    undo: (options = {}) => answer((caller) => operations.undo(session, options, caller)),
    push: (options = {}) => answer((caller) => operations.push(session, options, caller)),
    merge: (options = {}) => answer((caller) => operations.merge(session, options, caller)),
    stop: () => use(async (caller) => void (await operations.stop(session, caller))),
    remove: ({ discard } = {}) =>
      answer((caller) => operations.remove(session, { yes: discard === true }, caller)),
  };
}

export function sessionsApi(run: Run): Api.Omh["sessions"] {
  return {
    create: (options = {}) =>
      run(async (caller) => {
        const request = { ...options, pr: options.pr?.toString() };
        return handleOf(await operations.create(openCheckout(caller.reporter), request, caller), run);
      }),
    get: (id) => run(async ({ reporter }) => handleOf(findSession(openCheckout(reporter), `${id}`), run)),
    list: () =>
      run(async ({ reporter }) => {
        const repo = openCheckout(reporter);
        const sessions = sessionsOf(repo);
        const rows = masked((await operations.list(repo)).sessions);
        return sessions.flatMap((session) => {
          const row = rows.find(({ id }) => id === session.id);
          return row ? { ...row, ...handleOf(session, run) } : [];
        });
      }),
  };
}
