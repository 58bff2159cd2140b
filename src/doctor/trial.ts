import { OmhError } from "../core/errors.ts";
import { lastLines } from "../core/text.ts";
import { readUntrusted } from "../core/untrusted.ts";
import type { Outcome } from "../engine/exec.ts";
import type { Script } from "../guest/model/script.ts";
import type { ModelRequest } from "../guest/model/server.ts";
import type { Adapter } from "../harness/adapter.ts";
import { harnessCommand } from "../harness/command.ts";
import { activityOf, GUEST_ACTIVITY } from "../harness/places.ts";
import type { McpServer, Profile } from "../profile/types.ts";
import { call } from "../sandbox/call.ts";
import type { ServerReport } from "../sandbox/protocol/replies.ts";
import { guestOf } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

const PORT = 41_410;
const PATIENCE_SECONDS = 120;
export const STAND_IN = { url: `http://127.0.0.1:${PORT}` };

/** One headless run of the real harness against the stand-in model. */
export interface Trial extends Outcome {
  requests: ModelRequest[];
}

/** Nobody is there to approve a call, and the user's own hooks must neither block one nor start real work. */
export function forTrial(profile: Profile): Profile {
  const hooks = profile.hooks.filter(({ on, action }) => action.kind === "inject" || on === "session-start");
  return { ...profile, hooks, settings: { ...profile.settings, approvals: "off" } };
}

/** Nothing else needs these keys, so an adapter may lack them until it is to be proved. */
export function requireTrialKeys({ name, file, args, "stand-in": standIn }: Adapter): void {
  const missing = [...(args.headless ? [] : ["`args.headless`"]), ...(standIn ? [] : ["`[stand-in]`"])];
  if (missing.length === 0) return;
  throw new OmhError(
    "unsupported",
    `${name} cannot be run against the stand-in model, so nothing proves that it loads your profile`,
    {
      remedy: `Add ${missing.join(" and ")} to ${file}; docs/adapters.md shows how.`,
    },
  );
}

export async function runTrial(
  sandbox: Sandbox,
  adapter: Adapter,
  args: string[],
  script: Script,
): Promise<Trial> {
  const log = `requests-${crypto.randomUUID()}.jsonl`;
  const harness = harnessCommand(adapter, args, sandbox.input.profile.settings, STAND_IN);
  const outcome = await call(guestOf(sandbox), "runWithStandIn", {
    port: PORT,
    script: JSON.stringify(script),
    log: `${GUEST_ACTIVITY}/${log}`,
    command: ["timeout", "--kill-after=5", `${PATIENCE_SECONDS}`, ...harness],
  });
  const lines = readUntrusted(activityOf(sandbox.session), log)?.toString().split("\n") ?? [];
  const requests: ModelRequest[] = lines.filter(Boolean).map((line) => JSON.parse(line));
  return { ...outcome, requests: requests.filter(({ protocol }) => protocol) };
}

export function lastWords({ code, stdout, stderr }: Outcome): string {
  const words = lastLines(stderr.trim() || stdout, 5).slice(-800);
  const ending = code === 124 ? `was stopped after ${PATIENCE_SECONDS} s` : `exited with ${code}`;
  return words ? `${ending}:\n${words}` : `${ending} and printed nothing`;
}

export async function probeServers(sandbox: Sandbox, servers: McpServer[]): Promise<ServerReport[]> {
  if (servers.length === 0) return [];
  return call(guestOf(sandbox), "probeServers", {}, { input: JSON.stringify(servers) });
}
