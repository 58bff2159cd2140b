import { reapWhenDue } from "../cleanup/reaper-clock.ts";
import { writeAtomic } from "../core/files.ts";
import { startInBackground } from "../home/background.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Launch } from "../session/launch/request.ts";
import { openingMark, recordedPorts } from "./ports/records.ts";

export function declaredPorts({ input }: Sandbox): number[] {
  return [...new Set([...input.profile.settings.ports, ...input.toolchain.ports])];
}

/** Opens the declared ports and stops idle sessions, both in other processes, so that the launch waits for neither. */
export async function afterLaunch({ sandbox, step }: Launch): Promise<void> {
  const { session, input } = sandbox;
  const declared = declaredPorts(sandbox);
  const wasRunning = step.action === "reuse" || step.action === "rejoin";
  const open = declared.length > 0 && wasRunning ? recordedPorts(session) : [];
  if (declared.some((wanted) => !open.some(({ port }) => port === wanted))) {
    writeAtomic(openingMark(session), "");
    await startInBackground([session.id, "port", "--declared", ...declared.map(String)], session.repo.root);
  }
  await reapWhenDue(input.profile.settings);
}
