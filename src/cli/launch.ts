import { declaredPorts } from "../access/ports/declared.ts";
import { SHELL } from "../core/session.ts";
import { indexingBase } from "../graph/refresh.ts";
import { type ProgramRequest, requireNotCommand, withProgram } from "../operations/launch.ts";
import { startDetached } from "../sandbox/attach.ts";
import type { HeadStart } from "../sandbox/docker/inspect.ts";
import { outOfMemoryNotice } from "../sandbox/out-of-memory.ts";
import type { Program } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { type Launch, needsNewSession } from "../session/launch/request.ts";
import { findSession, readRecord } from "../session/records.ts";
import { connectTerminal } from "../ui/terminal/connect.ts";
import { passThrough } from "../ui/terminal/pass-through.ts";
import { Cli } from "./context.ts";
import { globalsOf } from "./flags.ts";
import type { Invocation } from "./invocation.ts";

type LaunchInvocation = Omit<Invocation & { kind: "launch" }, "kind">;

const onTerminal = () => Boolean(process.stdin.isTTY && process.stdout.isTTY);

/** With no terminal the outputs are the program's, so omh adds only what is news. */
function announce({ sandbox, start, step }: Launch, program: Program, cli: Cli): void {
  const { session, plan, input } = sandbox;
  const where = `${program.name} in ${session.id}, on ${session.branch}`;
  if (start) cli.reporter.notice(`${where}, from ${start.label}`);
  else if (onTerminal()) cli.reporter.notice(where);
  if (step.action === "reuse" && step.because && !readRecord(session)?.job)
    cli.reporter.notice(`the sandbox is out of date: ${step.because}. To restart it: omh ${session.id} down`);
  const ports = declaredPorts(sandbox).join(", ");
  if (ports && (start || onTerminal()))
    cli.reporter.notice(`forwarding ${ports}. For the URLs: omh ${session.id} port`);
  if (program.name === (input.adapter?.name ?? SHELL))
    for (const notice of plan.notices) cli.reporter.notice(notice);
}

async function inBackground(sandbox: Sandbox, program: Program, cli: Cli): Promise<void> {
  const { id, branch } = sandbox.session;
  const started = await startDetached(sandbox, program);
  if (!started) cli.reporter.warn(`${program.name} was already running in ${id}, so nothing new was started`);
  else cli.reporter.notice(`working in the background. Join it: omh ${id} ${program.name}`);
  cli.out.answer({ id, branch, started }, () => id);
}

async function inForeground(
  sandbox: Sandbox,
  program: Program,
  hasArguments: boolean,
  cli: Cli,
): Promise<number> {
  if (onTerminal() && hasArguments && program.name !== SHELL && sandbox.live.includes(program.name))
    cli.reporter.warn(`${program.name} is already running here, so its arguments are not used`);
  const code = onTerminal()
    ? (await connectTerminal(sandbox, program)).code
    : await passThrough(sandbox, program);
  const outOfMemory = await outOfMemoryNotice(sandbox, code);
  if (outOfMemory) cli.reporter.warn(outOfMemory);
  return code;
}

/** Returns the program's exit code. */
export async function runLaunch(
  { flags, session, harness, args }: LaunchInvocation,
  head?: HeadStart,
): Promise<number> {
  const cli = new Cli(globalsOf(flags), session);
  // Before a login that would be for nothing.
  requireNotCommand(flags.name);
  const purpose = { kind: "interactive" } as const;
  const request: ProgramRequest = { ...flags, repo: cli.repo(), purpose, session, harness, args, head };
  const isFirstStart = () =>
    needsNewSession(request) || readRecord(findSession(request.repo, session))?.harness !== harness;
  if (harness !== SHELL && onTerminal() && !cli.dryRun && isFirstStart()) {
    await (await import("./first-launch.ts")).welcome(cli, request, args);
  }
  return withProgram(request, cli, async (launch, program) => {
    const { sandbox } = launch;
    if (cli.dryRun) {
      for (const notice of sandbox.plan.notices) cli.reporter.notice(notice);
      await (await import("../ui/plan.ts")).printPlan(cli.out, launch, program);
      return 0;
    }
    announce(launch, program, cli);
    if (!flags.detach) return indexingBase(sandbox, inForeground(sandbox, program, args.length > 0, cli));
    await inBackground(sandbox, program, cli);
    return 0;
  });
}
