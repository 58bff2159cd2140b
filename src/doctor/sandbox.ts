import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ignored } from "../core/debug.ts";
import { readText, removeAll } from "../core/files.ts";
import { certificatesIn } from "../core/pem.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { readActivity } from "../harness/activity.ts";
import type { Adapter } from "../harness/adapter.ts";
import { argsFor } from "../harness/command.ts";
import { fitProfile } from "../harness/fit.ts";
import type { Profile } from "../profile/types.ts";
import { call } from "../sandbox/call.ts";
import { guestOf } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { withSandbox } from "../session/launch/launch.ts";
import { CANARY, Canaries, COMMAND } from "./canaries.ts";
import {
  capabilityChecks,
  droppedChecks,
  harnessCheck,
  projectRulesCheck,
  serverChecks,
} from "./capabilities.ts";
import { attempt, type Check, type Examination } from "./check.ts";
import { graphCheck, memoryCheck } from "./features.ts";
import { keyCheck, networkCheck } from "./network.ts";
import { certificateCheck, gitCheck, tokenCheck, verified } from "./probes.ts";
import { forTrial, probeServers, requireTrialKeys, runTrial, STAND_IN } from "./trial.ts";

/** How long the first reply is held back, so that such servers are in the requests after it. */
const LATE_SERVERS_MS = 4000;

export interface Subject {
  repo: Repo;
  adapter: Adapter;
  account?: string | undefined;
}

function certificatesOf({ settings }: Profile): string | undefined {
  const pem = settings.ca_cert && readText(settings.ca_cert);
  return certificatesIn(pem ?? "").join("\n") || undefined;
}

/** The rows that need no canary, in the order that they are shown. The name is for a check that throws. */
const FURTHER_CHECKS: Record<
  string,
  (examination: Examination) => Check | Check[] | Promise<Check | Check[]>
> = {
  codegraph: graphCheck,
  memory: memoryCheck,
  "sandbox-git": ({ sandbox }) => gitCheck(sandbox),
  ca: ({ sandbox }) => certificateCheck(sandbox, certificatesOf(sandbox.input.profile)),
  network: ({ sandbox }) => networkCheck(sandbox),
};

async function tryCanaries(sandbox: Sandbox, adapter: Adapter, canaries: Canaries) {
  requireTrialKeys(adapter);
  const words = { "AGENTS.md": canaries.word("AGENTS"), "CLAUDE.md": canaries.word("CLAUDE") };
  const projectFiles = await call(guestOf(sandbox), "markProjectRules", { words });
  const way =
    adapter.capabilities.commands && adapter.args["headless-command"] ? "headless-command" : "headless";
  const pause = adapter.capabilities.mcp?.["joins-late"] ? LATE_SERVERS_MS : 0;
  const script = canaries.script().map((step, at) => (at === 0 ? { ...step, wait: pause } : step));
  const run = (as: typeof way) =>
    runTrial(sandbox, adapter, argsFor(adapter, as, { command: COMMAND, prompt: "Go." }), script);
  let trial = await run(way);
  // A harness may give up at a command that it cannot find, which says nothing of the other capabilities.
  if (way !== "headless" && trial.requests.length === 0) trial = await run("headless");
  return { trial, projectFiles };
}

async function examine(sandbox: Sandbox, adapter: Adapter, canaries: Canaries): Promise<Check[]> {
  const { profile, dropped } = fitProfile(adapter, sandbox.input.profile);
  const real = profile.mcp.filter(({ name }) => name !== CANARY);
  const tried = tryCanaries(sandbox, adapter, canaries);
  const servers = probeServers(sandbox, real);
  const requests = tried.then(({ trial }) => trial.requests);
  // The rows that await these report their failures.
  for (const promise of [servers, requests]) promise.catch(ignored);

  const ofCanaries = async () => {
    const { trial, projectFiles } = await tried;
    const evidence = { adapter, canaries, trial, dropped, activity: readActivity(sandbox.session) };
    const own = real.filter(({ origin }) => origin === "yours");
    return verified(sandbox, adapter, [
      harnessCheck(evidence),
      projectRulesCheck(evidence, projectFiles),
      ...capabilityChecks(evidence),
      ...(await attempt("mcp-loaded", async () => serverChecks(evidence, own, await servers))),
      ...droppedChecks(evidence),
    ]);
  };
  const rows = await Promise.all([
    attempt("harness", ofCanaries),
    attempt("token", () => tokenCheck(sandbox, adapter)),
    ...Object.entries(FURTHER_CHECKS).map(([name, check]) =>
      attempt(name, () => check({ sandbox, requests, servers })),
    ),
  ]);
  return rows.flat();
}

/** Launches the real plan, with a canary added to each capability, in a session that is then thrown away. */
export async function sandboxChecks(
  { repo, adapter, account }: Subject,
  reporter: Reporter,
): Promise<Check[]> {
  const canaries = new Canaries();
  const folder = mkdtempSync(join(tmpdir(), "omh-canary-"));
  const adjust = (profile: Profile) => canaries.addedTo(forTrial(profile), folder);
  try {
    const purpose = { kind: "trial", standIn: STAND_IN, adjust } as const;
    const request = { repo, harness: adapter.name, account, purpose };
    return await withSandbox(request, reporter, ({ sandbox }) =>
      reporter.progress(`Running ${adapter.name} against the stand-in model`, async () => [
        ...(await examine(sandbox, adapter, canaries)),
        ...(await attempt("key-outside", () => keyCheck(sandbox, account, reporter))),
      ]),
    );
  } finally {
    removeAll(folder);
  }
}
