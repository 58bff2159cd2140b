import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo, Session } from "../core/session.ts";
import { type Adapter, loadAdapter } from "../harness/adapter.ts";
import { listTranscripts, readTranscripts } from "../harness/transcripts.ts";
import { costOf } from "../overview/prices.ts";
import { startSandbox } from "../session/launch/launch.ts";
import { stopSandbox } from "../session/lifecycle.ts";
import { readRecord, sessionCalled, sessionsOf } from "../session/records.ts";
import { startProgram } from "../session/sandbox/run.ts";
import { sandboxState } from "../session/state.ts";
import { type Agent, type AgentRequest, conversationFile, pinConversation, registerAgent } from "./agents.ts";
import { isConversationId, saveConversation } from "./run/conversation.ts";
import type { Store } from "./store/database.ts";

/** `word` is a harness's own id, the omh session that it ran in, or `last`. */
async function findConversation(repo: Repo, adapter: Adapter, word: string) {
  const named = sessionCalled(repo, word);
  const found: { session: Session; id: string; at: number }[] = [];
  for (const session of named ? [named] : sessionsOf(repo)) {
    if (readRecord(session)?.harness !== adapter.name) continue;
    const transcripts = listTranscripts(session, adapter);
    const isThere = transcripts.some(({ path }) =>
      path
        .split(/[/.]/)
        .some((part) => part === word || part.endsWith(`-${word}`) || part.endsWith(`_${word}`)),
    );
    const latest = (await readTranscripts(session, adapter))?.session;
    const id = named || word === "last" ? latest : isThere || latest === word ? word : undefined;
    if (isConversationId(id)) found.push({ session, id, at: transcripts.at(-1)?.changedAt ?? 0 });
  }
  const [newest] = found.sort((one, other) => other.at - one.at);
  if (newest) return newest;
  throw new OmhError(
    `no omh session of ${repo.root} holds a ${adapter.name} session${word === "last" ? "" : ` called ${word}`}`,
    {
      remedy: `Give an id from omh s, ${adapter.name}'s own id for a conversation in one of those, or last.`,
    },
  );
}

/** Registers an agent that carries on from a copy of a conversation in the first of its repositories. */
export async function subscribeAgent(
  store: Store,
  request: AgentRequest,
  word: string,
  reporter: Reporter,
  dryRun: boolean,
): Promise<Agent> {
  const agent = store.transaction(() => registerAgent(store, request), true);
  if (agent.policy === "read-only")
    throw new OmhError("a read-only agent works in a seat, which carries no conversation on", {
      remedy: "Use --policy auto, which cannot implement either.",
    });
  const [repo] = agent.repos;
  if (!repo) throw new OmhError("there is no repository to look in", { remedy: "Name one: --repo <path>" });
  const adapter = loadAdapter(agent.runtime);
  const { session, id } = await findConversation(repo, adapter, word);
  if (dryRun) return agent;
  const { state } = await sandboxState(session);
  const sandbox = await startSandbox(session, reporter);
  await saveConversation(
    (command) => startProgram(sandbox, { command }),
    adapter,
    conversationFile(agent.name, repo),
  );
  if (state === "stopped") await stopSandbox(session);
  const paid = costOf((await readTranscripts(session, adapter)) ?? { tokens: {} });
  return store.transaction(() => {
    pinConversation(store, agent.name, repo, { id, paid });
    return registerAgent(store, request);
  });
}
