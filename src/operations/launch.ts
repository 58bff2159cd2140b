// Starting a session, or a program in one. It is apart from sessions.ts because a rejoin loads it, and must be quick.
import { commands } from "omh:names";
import { UsageError } from "../core/errors.ts";
import { type Repo, type Session, SHELL } from "../core/session.ts";
import { startDetached } from "../sandbox/attach.ts";
import { type Program, programFor } from "../sandbox/run.ts";
import { planLaunch, withSandbox } from "../session/launch/launch.ts";
import type { Launch, LaunchRequest } from "../session/launch/request.ts";
import type { Caller } from "./caller.ts";

export interface ProgramRequest extends LaunchRequest {
  /** The harness's, or bash's. */
  args: string[];
  /** In the background, a lone argument is a prompt. */
  detach?: boolean | undefined;
}

export function requireNotCommand(name: string | undefined): void {
  if (name && commands.includes(name))
    throw new UsageError(`a session cannot be called ${name}, which is a command`, "Choose another --name.");
}

/** Opens a sandbox, and gives `start` the program to run there. In a dry run nothing is running, and it must start nothing. */
export async function withProgram<T>(
  request: ProgramRequest,
  { reporter, dryRun }: Caller,
  start: (launch: Launch, program: Program) => Promise<T>,
): Promise<T> {
  const { harness, args, detach } = request;
  requireNotCommand(request.name);
  const prompts = harness !== SHELL && args.length > 0 ? await import("../overview/prompt.ts") : undefined;
  const use = (launch: Launch) => {
    const { sandbox } = launch;
    const given = detach && prompts ? prompts.backgroundArguments(sandbox, args) : args;
    if (!dryRun) prompts?.notePrompt(sandbox, harness, given);
    return start(launch, programFor(sandbox, harness, given));
  };
  return dryRun ? use(await planLaunch(request, reporter)) : withSandbox(request, reporter, use);
}

export interface CreateRequest extends Pick<LaunchRequest, "name" | "base" | "pr" | "dirty" | "account"> {
  harness?: string;
  /** The agent starts on this, in the background. */
  prompt?: string;
}

export async function createSession(repo: Repo, request: CreateRequest, caller: Caller): Promise<Session> {
  const { harness = SHELL, prompt, name, base, pr, dirty, account } = request;
  if (prompt !== undefined && harness === SHELL)
    throw new UsageError("a prompt needs an agent", 'Name one: create({ harness: "claude", prompt })');
  if (prompt?.trim() === "") throw new UsageError("the prompt is empty", "Say what the agent should do.");
  // The harness would take a leading dash for a flag.
  const args = prompt === undefined ? [] : [prompt.replace(/^-/, " -")];
  const purpose = { kind: "interactive" } as const;
  const launch = { repo, purpose, new: true, detach: true, harness, args, name, base, pr, dirty, account };
  return withProgram(launch, caller, async ({ sandbox }, program) => {
    for (const notice of sandbox.plan.notices) caller.reporter.notice(notice);
    if (prompt !== undefined && !caller.dryRun) await startDetached(sandbox, program);
    return sandbox.session;
  });
}
