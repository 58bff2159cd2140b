import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Reporter } from "../../core/reporter.ts";
import { SHELL } from "../../core/session.ts";
import type { Engine } from "../../engine/engine.ts";
import { defaultSettings } from "../../profile/settings.ts";
import type { Settings } from "../../profile/settings-schema.ts";
import type { Profile } from "../../profile/types.ts";
import { call } from "../../sandbox/call.ts";
import { dockerBackend } from "../../sandbox/docker/backend.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { emptyRepo } from "../../session/launch/empty-repo.ts";
import { withSandbox } from "../../session/launch/launch.ts";
import { type Check, fail, pass, warn } from "../check.ts";
import { networkCheck } from "../network.ts";
import { gitCheck } from "../probes.ts";
import { lastWords } from "../trial.ts";
import { confinementProbes, pauseCheck } from "./confinement.ts";
import { runInTurn, seconds } from "./run.ts";
import { streamsCheck, terminalCheck } from "./streams.ts";

/** Only what the user has said about their engine is kept, so that no row depends on their profile. */
function bareProfile(chosen: Settings, port: number): Profile {
  const { ca_cert, sandbox_runtime, sandbox_memory, sandbox_cpus, sandbox_pids, runtime } = chosen;
  const kept = { ca_cert, sandbox_runtime, sandbox_memory, sandbox_cpus, sandbox_pids, runtime };
  const settings = { ...defaultSettings(), ...kept, allow_hosts: [`localhost:${port}`] };
  return {
    settings,
    features: [],
    rules: [],
    skills: [],
    mcp: [],
    commands: [],
    subagents: [],
    hooks: [],
    notices: [],
  };
}

async function loopbackCheck(sandbox: Sandbox, port: number, word: string): Promise<Check> {
  const asked = await call(guestOf(sandbox), "fetchPage", { url: `http://127.0.0.1:${port}/` });
  if (asked.stdout === `${word}200`)
    return pass("host-loopback", "a listed port on your machine's loopback answered through the gateway");
  const loss = "A model or a proxy on localhost will not be reached.";
  return sandbox.input.network.grant.upstream.isLoopbackApart
    ? warn("host-loopback", `rootless Docker keeps containers from your machine's loopback\n${loss}`)
    : fail(
        "host-loopback",
        `a listed port on your machine's loopback did not answer: curl ${lastWords(asked)}\n${loss}`,
      );
}

/** Launches a real shell session, in a repository of omh's own, and throws it away. */
export async function sessionChecks(
  engine: Engine,
  settings: Settings,
  reporter: Reporter,
): Promise<Check[]> {
  const word = randomUUID();
  const server = createServer((_request, response) => response.end(word)).listen(0, "127.0.0.1");
  try {
    await once(server, "listening");
    const { port } = server.address() as AddressInfo;
    const purpose = { kind: "inspection", adjust: () => bareProfile(settings, port) } as const;
    const request = { repo: await emptyRepo(), harness: SHELL, purpose, backend: dockerBackend(engine) };
    const start = performance.now();
    return await withSandbox(request, reporter, async ({ sandbox }) => [
      pass("sandbox", `a session and its gateway started in ${seconds(performance.now() - start)}`),
      ...(await runInTurn({
        "sandbox-git": () => gitCheck(sandbox),
        streams: () => streamsCheck(sandbox),
        terminal: () => terminalCheck(sandbox),
        network: () => networkCheck(sandbox),
        "host-loopback": () => loopbackCheck(sandbox, port, word),
        ...confinementProbes(sandbox),
        pause: () => pauseCheck(sandbox),
      })),
    ]);
  } finally {
    server.close().closeAllConnections();
  }
}
