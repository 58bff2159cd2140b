import type { ChildProcess } from "node:child_process";
import { context } from "../core/context.ts";
import { ignored, LOG_FILE_VARIABLE } from "../core/debug.ts";
import type { ErrorCode } from "../core/error-codes.ts";
import { type ErrorDetails, isOmhError, messageOf, OmhError } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import { inHome, omhHome } from "./layout.ts";

/** Starts another omh that outlives this one and has no way to print. With `replies`, it can send messages. */
export async function startInBackground(
  args: string[],
  cwd: string,
  replies = false,
  program = "omh.cjs",
): Promise<ChildProcess> {
  const { spawn } = await import("node:child_process");
  const child = spawn(process.execPath, [shipped("dist", program), ...args], {
    cwd,
    env: { ...context().env, OMH_HOME: omhHome(), [LOG_FILE_VARIABLE]: inHome.logs("debug.log") },
    detached: true,
    stdio: ["ignore", "ignore", "ignore", replies ? "ipc" : "ignore"],
  });
  child.on("error", ignored).unref();
  return child;
}

type Reply<T> =
  | { value: T }
  | { failure: { code: ErrorCode; message: string } & Pick<ErrorDetails, "remedy" | "evidence"> };

/** Starts an omh that calls `serveInBackground`, and returns what it says once it is ready. */
export async function askInBackground<T>(args: string[], cwd: string, program?: string): Promise<T> {
  const child = await startInBackground(args, cwd, true, program);
  const failure = {
    code: "program_failed" as const,
    message: "omh's background process ended early",
    remedy: "Run the command again.",
  };
  const reply = await new Promise<Reply<T>>((resolve) => {
    child.once("message", resolve).once("disconnect", () => resolve({ failure }));
  });
  if (child.connected) child.disconnect();
  if ("value" in reply) return reply.value;
  throw new OmhError(reply.failure.code, reply.failure.message, reply.failure);
}

/** The body of such a process, which has only its parent to tell. */
export async function serveInBackground<T>(
  serve: (ready: (value: T) => void) => Promise<void>,
): Promise<void> {
  const tell = (reply: Reply<T>) => new Promise((sent) => process.send?.(reply, sent));
  // It would otherwise keep the checkout's disk from being unmounted.
  process.chdir("/");
  await serve((value) => void tell({ value })).catch((error) => {
    const { code = "internal_error", remedy, evidence } = isOmhError(error) ? error : {};
    return tell({ failure: { code: code as ErrorCode, message: messageOf(error), remedy, evidence } });
  });
}
