import { OmhError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import { lastLines } from "../../core/text.ts";
import { runInSandbox } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { stopSandbox } from "../lifecycle.ts";

/** The gateway's container has started, and its program has twenty seconds to listen. */
const GATEWAY_SOCKET = `UNIX-CONNECT:${GUEST.net}/socket,retry=200,interval=0.1`;

/** A kernel of the sandbox's own may keep it from the gateway's socket, and each request would then hang in silence. */
export async function requireGatewayReached(sandbox: Sandbox): Promise<void> {
  const { session, plan, input } = sandbox;
  if (input.profile.settings.network === "none") return;
  await sandbox.finishDeferred();
  const { code, stderr } = await runInSandbox(sandbox, ["socat", "-u", "OPEN:/dev/null", GATEWAY_SOCKET]);
  if (code === 0) return;
  // So that the next launch has the runtime's new flags, and is checked too.
  await stopSandbox(session);
  throw new OmhError("sandbox_failed", `under ${plan.runtime}, ${session.id} cannot reach its gateway`, {
    evidence: lastLines(stderr, 1),
    remedy: "Add --host-uds=open to runsc's runtimeArgs, or do without: omh repo set sandbox_runtime default",
  });
}
