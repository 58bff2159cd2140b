import { setTimeout as sleep } from "node:timers/promises";
import { ignored } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { type Session, SHELL } from "../core/session.ts";
import { liveHarnesses, sandboxState } from "../session/state.ts";
import { type Agent, isBusy, readAgent } from "./agent.ts";

/** Two small files are read this often. The engine is asked far less. */
const LOOK_MS = 100;
const ASK_MS = 3000;
export const TIMED_OUT = 124;

export interface Ended {
  id: string;
  /** `finished` is a turn that ended, `asking` one that needs an answer, and the others one cut short. */
  outcome: "finished" | "asking" | "exited" | "stopped" | "unstarted";
  turns: number;
}

async function sandboxOf(session: Session): Promise<"up" | "stopped"> {
  const found = await sandboxState(session);
  if (found.state !== "unknown") return found.state;
  throw new OmhError("engine_unreachable", `cannot tell whether ${session.id} is working`, {
    evidence: found.reason,
    remedy: "Start the engine, then run the command again: omh setup",
  });
}

const isAtWork = (agent: Agent) => isBusy(agent) || agent.state === "running";

function outcomeOf(agent: Agent, wasAtWork: boolean, turnsAtFirst: number): Ended["outcome"] {
  if (agent.state === "asking") return "asking";
  if (agent.state === "waiting") return agent.owesTurn && !wasAtWork ? "unstarted" : "finished";
  if (!agent.owesTurn && !agent.midTurn && (!wasAtWork || agent.turns > turnsAtFirst)) return "finished";
  return agent.state === "stopped" ? "stopped" : "exited";
}

/** Returns once the agent is not working: at once, if it is not now and has no prompt to begin on. */
export async function waitForTurn(session: Session, timeoutMs = Number.POSITIVE_INFINITY): Promise<Ended> {
  const deadline = performance.now() + timeoutMs;
  let sandbox = await sandboxOf(session);
  let agent = readAgent(session, sandbox);
  const { turns } = agent;
  let [askedAt, wasAtWork] = [performance.now(), false];
  // With the next prompt queued, a turn's end shows only in the count.
  while (isAtWork(agent) && agent.turns <= turns) {
    wasAtWork ||= agent.state === "working";
    if (performance.now() >= deadline) {
      const remedy = `Wait longer, or look at it: omh ${session.id} resume`;
      throw new OmhError("timed_out", `${session.id} is still working`, { remedy, exitCode: TIMED_OUT });
    }
    await sleep(LOOK_MS);
    let isGone = false;
    if (performance.now() - askedAt > ASK_MS) {
      // A process that the harness left behind can keep its mark of running in place.
      const live = await liveHarnesses(session).catch(ignored);
      isGone = agent.state !== "starting" && live?.every((name) => name === SHELL) === true;
      [sandbox, askedAt] = [await sandboxOf(session), performance.now()];
    }
    agent = readAgent(session, sandbox);
    if (isGone && isAtWork(agent)) agent.state = "idle";
  }
  const outcome = agent.turns > turns ? "finished" : outcomeOf(agent, wasAtWork, turns);
  return { id: session.id, outcome, turns: agent.turns };
}
