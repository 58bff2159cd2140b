import { lstatSync } from "node:fs";
import { join } from "node:path";
import { dateNow } from "../core/context.ts";
import type { Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { type Activity, readActivity } from "../harness/activity.ts";
import { activityOf } from "../harness/places.ts";
import type { SandboxState } from "../session/state.ts";

/** How long a harness may take to begin on the prompt that it was started with. */
const START_PATIENCE_MS = 120_000;

export interface Agent extends Omit<Activity, "state"> {
  /** `running` is a harness that reports no turns, and `idle` a sandbox with no harness in it. */
  state: "starting" | "working" | "asking" | "waiting" | "running" | "idle" | "stopped" | "unknown";
  /** It was started with a prompt, and has ended no turn since. */
  owesTurn: boolean;
  /** The last that it reported was a turn in progress. */
  midTurn: boolean;
}

const prompts = jsonStore<{ turns: number; starts: number; at: number }>(1);
const promptFile = (session: Session) => join(session.run, "prompted.json");

/** images/guest/harness keeps these files. */
function sizeOf(session: Session, name: "running" | "starts"): number | undefined {
  return lstatSync(join(activityOf(session), name), { throwIfNoEntry: false })?.size;
}

/** Call it before starting a harness with a prompt: until it takes that up, it looks as if it were waiting. */
export function expectTurn(session: Session): void {
  const [{ turns }, starts] = [readActivity(session), sizeOf(session, "starts") ?? 0];
  prompts.write(promptFile(session), { turns, starts, at: dateNow() });
}

export function readAgent(session: Session, sandbox: SandboxState["state"]): Agent {
  const prompt = prompts.read(promptFile(session));
  // In this order, a harness that starts meanwhile is not taken for one that has come and gone.
  const starts = sizeOf(session, "starts") ?? 0;
  const isRunning = sizeOf(session, "running") !== undefined;
  const activity = readActivity(session);
  const isPrompted = prompt !== undefined && activity.turns <= prompt.turns && starts <= prompt.starts + 1;
  const isDue = isPrompted && dateNow() - prompt.at < START_PATIENCE_MS;
  const stateOf = (): Agent["state"] => {
    if (sandbox !== "up") return sandbox;
    if (!isRunning) return isDue && starts === prompt.starts ? "starting" : "idle";
    if (activity.state === "working" || activity.state === "asking") return activity.state;
    if (isDue) return "starting";
    return activity.state === "waiting" ? "waiting" : "running";
  };
  const midTurn = activity.state === "working" || activity.state === "asking";
  return { ...activity, state: stateOf(), owesTurn: isPrompted, midTurn };
}

export const isBusy = ({ state }: Agent): boolean => state === "starting" || state === "working";
export const needsUser = ({ state }: Agent): boolean => state === "waiting" || state === "asking";
