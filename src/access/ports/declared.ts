import { writeAtomic } from "../../core/files.ts";
import { startInBackground } from "../../home/background.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { openingMark, recordedPorts } from "./records.ts";

export function declaredPorts({ input }: Sandbox): number[] {
  return [...new Set([...input.profile.settings.ports, ...input.toolchain.ports])];
}

/** Opens them in another process, so that the launch does not wait. */
export async function openDeclaredPorts(sandbox: Sandbox, wasRunning: boolean): Promise<void> {
  const { session } = sandbox;
  const declared = declaredPorts(sandbox);
  const open = declared.length > 0 && wasRunning ? recordedPorts(session) : [];
  if (declared.some((wanted) => !open.some(({ port }) => port === wanted))) {
    writeAtomic(openingMark(session), "");
    await startInBackground([session.id, "port", "--declared", ...declared.map(String)], session.repo.root);
  }
}
