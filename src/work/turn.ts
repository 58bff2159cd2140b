import { OmhError } from "../core/errors.ts";
import { type Session, SHELL } from "../core/session.ts";
import { readActivity } from "../harness/activity.ts";
import { liveHarnesses } from "../session/state.ts";

/** The harness that is, or may be, in the middle of a turn. It throws when the engine cannot tell. */
export async function busyHarness(session: Session): Promise<string | undefined> {
  const harness = (await liveHarnesses(session)).find((name) => name !== SHELL);
  return harness && readActivity(session).state !== "waiting" ? harness : undefined;
}

export async function requireNoTurn(session: Session, wayOut: string): Promise<void> {
  const harness = await busyHarness(session);
  if (!harness) return;
  throw new OmhError("turn_running", `${harness} is in the middle of a turn in ${session.id}`, {
    remedy: `Let it finish, or stop it: ${wayOut}`,
  });
}
