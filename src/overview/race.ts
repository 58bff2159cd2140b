import { ignored } from "../core/debug.ts";
import { isOmhError, UsageError } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo, Session } from "../core/session.ts";
import { type Adapter, loadAdapter } from "../harness/adapter.ts";
import { startDetached } from "../sandbox/attach.ts";
import { programFor } from "../sandbox/run.ts";
import { planLaunch, withSandbox } from "../session/launch/launch.ts";
import type { LaunchRequest } from "../session/launch/request.ts";
import { reading } from "../work/capture/context.ts";
import { ChecksFailed, runChecks } from "../work/checks.ts";
import { type FileStat, withDiff } from "../work/diff.ts";
import { lastChecks } from "../work/last-checks.ts";
import { expectTurn } from "./agent.ts";
import { readPatch } from "./patch.ts";
import { promptArguments } from "./prompt.ts";
import { type Usage, UsageMeter } from "./usage.ts";
import { type Ended, TIMED_OUT, waitForTurn } from "./wait.ts";

const MOST_RACERS = 8;

export interface RaceRequest {
  repo: Repo;
  harnesses: string[];
  prompt: string;
  base?: string | undefined;
  timeoutMs?: number | undefined;
}

export interface Result extends Usage {
  id: string;
  harness: string;
  outcome: Ended["outcome"] | "timed out";
  seconds: number;
  checks: { status: "passed" | "failed" | "none" | "not run"; detail?: string | undefined };
  files: FileStat[];
  patch: string[];
}

interface Racer extends Pick<Result, "harness" | "outcome" | "seconds"> {
  session: Session;
}

function launchFor({ repo, base }: RaceRequest, { name }: Adapter): LaunchRequest {
  return { repo, base, harness: name, new: true, purpose: { kind: "interactive" } };
}

/** Makes every check that a launch would, for all of them, so that one's fault starts none. */
export async function checkRace(request: RaceRequest, reporter: Reporter): Promise<Adapter[]> {
  const { harnesses, prompt } = request;
  const example = 'For example: omh race claude,codex "Fix the login test"';
  if (harnesses.length < 2 || harnesses.length > MOST_RACERS)
    throw new UsageError(`a race takes 2 to ${MOST_RACERS} harnesses, with commas between`, example);
  if (prompt.trim() === "") throw new UsageError("the prompt is empty", example);
  const adapters = harnesses.map((name) => loadAdapter(name));
  for (const adapter of adapters) {
    promptArguments(adapter, prompt);
    await planLaunch(launchFor(request, adapter), { ...reporter, notice() {} });
  }
  return adapters;
}

function start(request: RaceRequest, adapter: Adapter, reporter: Reporter): Promise<Session> {
  return withSandbox(launchFor(request, adapter), reporter, async ({ sandbox }) => {
    const { session } = sandbox;
    expectTurn(session);
    await startDetached(sandbox, programFor(sandbox, adapter.name, promptArguments(adapter, request.prompt)));
    reporter.notice(`${adapter.name} is working in ${session.id}. Watch it: omh ${session.id} resume`);
    return session;
  });
}

async function finish(session: Session, harness: string, timeoutMs: number | undefined): Promise<Racer> {
  const began = performance.now();
  const { outcome } = await waitForTurn(session, timeoutMs).catch((error) => {
    if (isOmhError(error) && error.exitCode === TIMED_OUT) return { outcome: "timed out" as const };
    throw error;
  });
  return { session, harness, outcome, seconds: (performance.now() - began) / 1000 };
}

async function check({ session, outcome }: Racer, reporter: Reporter): Promise<Result["checks"]> {
  if (outcome === "timed out" || outcome === "asking") return { status: "not run" };
  try {
    await reading(session, (context) => runChecks(context, reporter, false));
    return { status: lastChecks(session) ? "passed" : "none" };
  } catch (error) {
    if (error instanceof ChecksFailed) return { status: "failed", detail: lastChecks(session)?.failed };
    if (isOmhError(error)) return { status: "not run", detail: error.message };
    throw error;
  }
}

async function judge(racer: Racer, reporter: Reporter): Promise<Result> {
  const { session, ...finished } = racer;
  // Before the checks, whose own output is not the agent's work.
  const [files, patch] = await withDiff(session, {}, (diff) => Promise.all([diff.files(), readPatch(diff)]));
  const checks = await check(racer, reporter);
  return { id: session.id, ...finished, checks, ...(await new UsageMeter(session).read()), files, patch };
}

/** Gives one task to each harness, in a session each. The sessions stay, for the user to keep one. */
export async function race(request: RaceRequest, reporter: Reporter): Promise<Result[]> {
  const running: Promise<Racer>[] = [];
  for (const adapter of await checkRace(request, reporter)) {
    const racer = finish(await start(request, adapter, reporter), adapter.name, request.timeoutMs);
    racer.catch(ignored);
    running.push(racer);
  }
  const racers = await reporter.progress("Racing (Ctrl-C leaves them working)", () => Promise.all(running));
  const results: Result[] = [];
  for (const racer of racers) results.push(await judge(racer, reporter));
  return results;
}
