import { OmhError } from "../../core/errors.ts";
import { lastLines } from "../../core/text.ts";
import { call } from "../../sandbox/call.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { stopSandbox } from "../lifecycle.ts";

/** A kernel of the sandbox's own may keep it from the gateway's socket, and each request would then hang in silence. */
export async function requireGatewayReached(sandbox: Sandbox): Promise<void> {
  const { session, plan, input } = sandbox;
  if (input.profile.settings.network === "none") return;
  await sandbox.finishDeferred();
  const { code, stderr } = await call(guestOf(sandbox), "reachGateway", {});
  if (code === 0) return;
  // So that the next launch has the runtime's new flags, and is checked too.
  await stopSandbox(session);
  throw new OmhError("sandbox_failed", `under ${plan.runtime}, ${session.id} cannot reach its gateway`, {
    evidence: lastLines(stderr, 1),
    remedy: "Add --host-uds=open to runsc's runtimeArgs, or do without: omh repo set sandbox_runtime default",
  });
}
