import { statSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { digest } from "../../core/digest.ts";
import { writeAtomic } from "../../core/files.ts";
import type { Reporter } from "../../core/reporter.ts";
import { lastLines, shellCommand } from "../../core/text.ts";
import { UNLISTED } from "../../gateway/guest/refusal.ts";
import { blockedHosts, readTraffic } from "../../gateway/traffic.ts";
import { call } from "../../sandbox/call.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { secretsOf } from "../../secrets/secrets.ts";
import { derive, worktreeProject } from "../../toolchain/project.ts";
import { type ProjectState, updateState } from "./state.ts";

const SHOWN_LINES = 12;
const SHOWN_HOSTS = 5;
const LONGEST_LINE = 65_536;

function markOf({ session, input: { toolchain } }: Sandbox): string {
  const { ino, birthtimeMs } = statSync(session.worktree);
  return digest(JSON.stringify([ino, birthtimeMs, toolchain.setupIsDerived || toolchain.setup]));
}

/** Derived commands fit the files that they will run on, which may be from another branch than the checkout's. */
function commandsFor({ session, input: { toolchain } }: Sandbox): string[] {
  if (!toolchain.setupIsDerived) return toolchain.setup;
  const project = worktreeProject(session.worktree);
  const present = toolchain.definitions.filter(({ marker }) => [marker].flat().some(project.has));
  return derive(present, project, "setup");
}

export function setupIsDue(sandbox: Sandbox, state: ProjectState): boolean {
  const { setup, setupIsDerived, stacks } = sandbox.input.toolchain;
  return (setupIsDerived ? stacks : setup).length > 0 && state.setup !== markOf(sandbox);
}

/** Passes on the last whole line so far. Half of a secret, at the end of a chunk, would not be recognised. */
function byLine(take: (line: string) => void): (chunk: string) => void {
  let rest = "";
  return (chunk) => {
    const lines = `${rest}${chunk}`.split(/[\r\n]/);
    rest = (lines.pop() ?? "").slice(0, LONGEST_LINE);
    const last = lines.findLast((line) => line.trim());
    if (last) take(last);
  };
}

async function runCommand(sandbox: Sandbox, command: string, reporter: Reporter): Promise<boolean> {
  const { session, input } = sandbox;
  const leaves = input.toolchain.definitions.flatMap((stack) => stack.leaves ?? []);
  const { redact } = secretsOf(session, input.profile.settings.scan_ignore);
  const shown = (text: string) => redact(stripVTControlCharacters(text));
  const { code, stdout, stderr } = await reporter.progress(`Setting up ${session.id}: ${command}`, (step) =>
    call(
      guestOf(sandbox),
      "runSetup",
      { command, folders: leaves },
      {
        // npm would spend a minute on retries before it turned to its cache.
        env: input.profile.settings.network === "none" ? { npm_config_offline: "true" } : {},
        onOutput: byLine((line) => step(shown(line))),
      },
    ),
  );
  if (code === 0) return true;
  const [log, output] = [join(session.run, "setup.log"), shown(stdout + stderr)];
  writeAtomic(log, output);
  const unlisted = readTraffic(session).filter(({ why }) => why === UNLISTED);
  const blocked = blockedHosts(session, unlisted).slice(0, SHOWN_HOSTS);
  const lines = [
    `setup failed with status ${code}: ${command}`,
    lastLines(output.replaceAll("\r", ""), SHOWN_LINES).replace(/^(?=.)/gm, "  "),
    `The whole output is in ${log}`,
    blocked.length > 0 &&
      `Hosts were blocked. If you trust them: ${shellCommand(["omh", "allow", ...blocked])}`,
    "The session is usable, and the next launch tries again. To change the command: omh repo set setup <command>",
  ];
  reporter.warn(lines.filter(Boolean).join("\n"));
  return false;
}

export async function runSetup(sandbox: Sandbox, reporter: Reporter): Promise<void> {
  const commands = commandsFor(sandbox);
  const runAll = async () => {
    if (commands.length > 0) await sandbox.finishDeferred();
    for (const command of commands) {
      if (!(await runCommand(sandbox, command, reporter))) return;
    }
    updateState(sandbox.session, { setup: markOf(sandbox) });
  };
  // A pod and a seat run it on a copy of the files.
  if (commands.length === 0 || sandbox.backend.isRemote || sandbox.input.seat) return runAll();
  await (await import("../../work/capture/setup-output.ts")).notingOutput(sandbox.session, runAll);
}
