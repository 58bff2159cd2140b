import { commands } from "omh:names";
import { declaredPorts } from "../access/ports/declared.ts";
import { UsageError } from "../core/errors.ts";
import { SHELL } from "../core/session.ts";
import { indexingBase } from "../graph/refresh.ts";
import { startDetached } from "../sandbox/attach.ts";
import type { HeadStart } from "../sandbox/docker/inspect.ts";
import { outOfMemoryNotice } from "../sandbox/out-of-memory.ts";
import { type Program, programFor } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { planLaunch, withSandbox } from "../session/launch/launch.ts";
import { type Launch, type LaunchRequest, needsNewSession } from "../session/launch/request.ts";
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
): Promise<void> {
  if (!onTerminal()) {
    process.exitCode = await passThrough(sandbox, program);
  } else {
    if (hasArguments && program.name !== SHELL && sandbox.live.includes(program.name)) {
      cli.reporter.warn(`${program.name} is already running here, so its arguments are not used`);
    }
    process.exitCode = (await connectTerminal(sandbox, program)).code;
  }
  const outOfMemory = await outOfMemoryNotice(sandbox, process.exitCode);
  if (outOfMemory) cli.reporter.warn(outOfMemory);
}

export async function runLaunch(
  { flags, session, harness, args }: LaunchInvocation,
  head?: HeadStart,
): Promise<void> {
  const cli = new Cli(globalsOf(flags), session);
  if (flags.name && commands.includes(flags.name)) {
    throw new UsageError(
      `a session cannot be called ${flags.name}, which is a command`,
      "Choose another --name.",
    );
  }
  const request: LaunchRequest = {
    ...flags,
    repo: cli.repo(),
    purpose: { kind: "interactive" },
    session,
    harness,
    head,
  };
  const isFirstStart = () =>
    needsNewSession(request) || readRecord(findSession(request.repo, session))?.harness !== harness;
  if (harness !== SHELL && onTerminal() && !cli.dryRun && isFirstStart()) {
    await (await import("./first-launch.ts")).welcome(cli, request, args);
  }
  const prompts = harness !== SHELL && args.length > 0 ? await import("../overview/prompt.ts") : undefined;
  const argumentsFor = (sandbox: Sandbox) =>
    flags.detach && prompts ? prompts.backgroundArguments(sandbox, args) : args;
  if (cli.dryRun) {
    const launch = await planLaunch(request, cli.reporter);
    const { sandbox } = launch;
    const program = programFor(sandbox, harness, argumentsFor(sandbox));
    for (const notice of sandbox.plan.notices) cli.reporter.notice(notice);
    return (await import("../ui/plan.ts")).printPlan(cli.out, launch, program);
  }
  await withSandbox(request, cli.reporter, async (launch) => {
    const { sandbox } = launch;
    const given = argumentsFor(sandbox);
    const program = programFor(sandbox, harness, given);
    announce(launch, program, cli);
    prompts?.notePrompt(sandbox, harness, given);
    await (flags.detach
      ? inBackground(sandbox, program, cli)
      : indexingBase(sandbox, inForeground(sandbox, program, args.length > 0, cli)));
  });
}
