import { join } from "node:path";
import { ignoredAs } from "../core/debug.ts";
import { readText, writeAtomic } from "../core/files.ts";
import { inspectContainer } from "../engine/containers.ts";
import { call } from "./call.ts";
import { guestOf } from "./run.ts";
import type { Sandbox } from "./sandbox.ts";

/** A shell's status for SIGKILL, which is all that a program's parent learns of the cause. */
const KILLED = 137;

async function wasKilledForMemory(sandbox: Sandbox): Promise<boolean> {
  const container = await inspectContainer(sandbox.engine, sandbox.session.container);
  if (!container?.running) return container?.outOfMemory ?? false;
  const kills = await call(guestOf(sandbox), "countMemoryKills", {});
  const [file, seen] = [join(sandbox.session.run, "memory-kills"), `${container.startedAt} ${kills}`];
  if (!kills || readText(file) === seen) return false;
  writeAtomic(file, seen);
  return true;
}

/** What to tell the user when a program has ended with `code` because the sandbox ran out of memory. */
export async function outOfMemoryNotice(sandbox: Sandbox, code: unknown): Promise<string | undefined> {
  if (code !== KILLED || !(await wasKilledForMemory(sandbox).catch(ignoredAs(false)))) return undefined;
  const { session, plan } = sandbox;
  const megabytes = Math.round((plan.limits.memoryBytes ?? 0) / 1024 ** 2);
  return [
    `${session.id} ran out of memory (its limit is ${megabytes} MB), so the program was killed. Its files are intact.`,
    `Give it more: omh repo set sandbox_memory ${megabytes * 2}m, then omh ${session.id} down`,
  ].join("\n");
}
