import { OmhError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { readTranscripts } from "../harness/transcripts.ts";
import { costOf } from "../overview/prices.ts";
import { guestOf } from "../sandbox/run.ts";
import { startSandbox } from "../session/launch/launch.ts";
import { stopSandbox } from "../session/lifecycle.ts";
import { sandboxState } from "../session/state.ts";
import { type Agent, type AgentRequest, conversationFile, pinConversation, registerAgent } from "./agents.ts";
import { saveConversation } from "./attempt/conversation.ts";
import { findConversation } from "./find-conversation.ts";
import type { Store } from "./store/database.ts";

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
    throw new OmhError("unsupported", "a read-only agent works in a seat, which carries no conversation on", {
      remedy: "Use --policy auto, which cannot implement either.",
    });
  const [repo] = agent.repos;
  if (!repo)
    throw new OmhError("not_a_repository", "there is no repository to look in", {
      remedy: "Name one: --repo <path>",
    });
  const adapter = loadAdapter(agent.runtime);
  const { session, id } = await findConversation(repo, adapter, word);
  if (dryRun) return agent;
  const { state } = await sandboxState(session);
  const sandbox = await startSandbox(session, reporter);
  try {
    await saveConversation(guestOf(sandbox), adapter, conversationFile(agent.name, repo));
  } finally {
    if (state === "stopped") await stopSandbox(session);
  }
  const paid = costOf((await readTranscripts(session, adapter)) ?? { tokens: {} });
  return store.transaction(() => {
    pinConversation(store, agent.name, repo, { id, paid });
    return registerAgent(store, request);
  });
}
