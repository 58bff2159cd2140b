import { isOmhError } from "../../core/errors.ts";
import type { Comment } from "../../github/comments.ts";
import { absentOn } from "../../github/errors.ts";
import { type Pull, readPull } from "../../github/pulls.ts";
import { type Permission, permissionOf, readRepository } from "../../github/repositories.ts";
import { listAgents } from "../../jobs/agents.ts";
import { enqueueRequest, say } from "../outbox/outbox.ts";
import { waitingIn, workThrough } from "../queue.ts";
import type { Watch } from "../watch.ts";
import { applyCommand, type Request } from "./commands.ts";
import { type Command, isOurs, parseCommand } from "./grammar.ts";
import { addressedLines } from "./lines.ts";
import { refusal } from "./replies.ts";

const MOST_COMMANDS = 20;
const WRITERS_ONLY = "omh takes commands only from people with write access to this repository.";
/** A burst of comments shares its look-ups, for so long. */
const FRESH_MS = 1000;

type Lookup = <T>(key: string, ask: () => Promise<T>) => Promise<T>;

function sharedLookups(): Lookup {
  const known = new Map<string, { at: number; answer: unknown }>();
  return async <T>(key: string, ask: () => Promise<T>) => {
    const recent = known.get(key);
    if (recent && performance.now() - recent.at < FRESH_MS) return recent.answer as T;
    const answer = await ask();
    known.set(key, { at: performance.now(), answer });
    return answer;
  };
}

const isAsk = (command: Command) => command.kind === "ask" || (command.kind === "mistake" && command.isAsk);

function logIgnored({ log }: Watch, { id, thread }: Comment): void {
  log(`#${thread}: comment ${id} has a line that looks like a command, but names no agent or no action`);
}

function applyCommands(watch: Watch, request: Request, all: Command[]): void {
  const { comment } = request;
  const commands = all.filter((command) => command.kind !== "unknown");
  if (commands.length < all.length) logIgnored(watch, comment);
  if (commands.length > MOST_COMMANDS) {
    say(
      watch,
      comment.thread,
      `A comment may hold at most ${MOST_COMMANDS} commands, so none of these was run.`,
    );
    return;
  }
  const accepted = commands.filter((command) => {
    try {
      watch.store.transaction(() => applyCommand(watch, request, command));
      return command.kind !== "mistake";
    } catch (error) {
      if (!isOmhError(error)) throw error;
      say(watch, comment.thread, refusal(watch, error));
      return false;
    }
  });
  if (accepted.length > 0) enqueueRequest(watch, comment.thread, { kind: "reaction", comment: comment.id });
}

/** Asks GitHub all that acting on a comment takes, and returns the acting, which must not wait for anything. */
async function prepare(watch: Watch, comment: Comment, lookup: Lookup): Promise<() => void> {
  const { store, github, slug } = watch;
  const { author, thread, isOnPull } = comment;
  const agents = listAgents(store).map(({ name }) => name);
  if (!author || (!isOnPull && !watch.watchesIssues())) return () => {};
  const lines = addressedLines(comment.body);
  const commands = lines
    .map((line) => parseCommand(line, agents))
    .filter((command) => isOnPull || isAsk(command));
  if (commands.length === 0) return () => {};
  if (!lines.some(({ address }) => isOurs(address, agents))) return () => logIgnored(watch, comment);

  const [permission, pull, { defaultBranch }] = await Promise.all([
    lookup<Permission>(`@${author}`, () => permissionOf(github, slug, author)),
    isOnPull
      ? lookup<Pull | undefined>(`#${thread}`, () => readPull(github, slug, thread).catch(absentOn(404, 410)))
      : undefined,
    lookup("repository", () => readRepository(github, slug)),
  ]);
  if (isOnPull && !pull)
    return () => watch.log(`#${thread} is gone, so comment ${comment.id} was not acted on`);
  if (permission === "read") return () => say(watch, thread, WRITERS_ONLY);
  return () => applyCommands(watch, { comment, pull, permission, defaultBranch }, commands);
}

/** A comment's jobs and replies are recorded in the transaction that marks it done, so it acts exactly once. */
export function handleInbox(watch: Watch): Promise<number> {
  const { store, slug } = watch;
  const lookup = sharedLookups();
  return workThrough(watch, "inbox", waitingIn<Comment>(watch, "inbox"), async ({ id, item }) => {
    const act = await prepare(watch, item, lookup);
    store.transaction(() => {
      const done = "UPDATE inbox SET data = NULL WHERE slug = ? AND id = ? AND data IS NOT NULL";
      if (store.run(done, slug, id) > 0) act();
    });
  });
}
