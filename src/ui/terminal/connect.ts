import { once } from "node:events";
import { constants } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { context } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { jsonStore } from "../../core/store.ts";
import { attachProgram } from "../../sandbox/attach.ts";
import type { Size } from "../../sandbox/dtach.ts";
import type { Program } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { makeRaw } from "./guard.ts";
import { inputFilter } from "./input.ts";
import { TerminalModes } from "./modes.ts";

export interface ConnectOptions {
  /** Ctrl-C leaves the program. Not every login listens for it. */
  interruptible?: boolean;
}

export interface Ending {
  /** Whether the program is over. Otherwise the user left it. */
  exited: boolean;
  code: number;
  rejoined: boolean;
}

const ENDING_SIGNALS = ["SIGHUP", "SIGTERM", "SIGINT", "SIGQUIT"] as const;
const savedModes = jsonStore<{ setting: string }>(1);

const terminalSize = (): Size => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/** Gives this terminal to a program in the sandbox, until it ends or the user leaves. */
export async function connectTerminal(
  sandbox: Sandbox,
  program: Program,
  options: ConnectOptions = {},
): Promise<Ending> {
  const { stdin, stdout } = process;
  // The guard is started while the sandbox starts the program.
  const making = setImmediate().then(makeRaw);
  const attachment = await attachProgram(sandbox, program, terminalSize).catch(async (error) => {
    await (await making).restore();
    throw error;
  });
  const terminal = await making;
  const modes = new TerminalModes();
  const modesFile = join(sandbox.session.run, "terminals", `${attachment.name}.json`);
  const show = (output: Buffer) => {
    const changed = modes.observe(output);
    // First, so that no mode is set on the terminal that a kill would leave there.
    if (changed) terminal.onDeathPrint(modes.undoing());
    // Only a later rejoin's modes depend on it, which is no reason to end this one.
    try {
      if (changed) savedModes.write(modesFile, { setting: modes.setting() });
    } catch (error) {
      ignored(error);
    }
    stdout.write(output);
  };

  let leftWith: number | undefined;
  const leave = (code: number) => {
    leftWith ??= code;
    attachment.detach();
  };
  const onSignal = (signal: (typeof ENDING_SIGNALS)[number]) => leave(128 + constants.signals[signal]);
  const onClosed = () => onSignal("SIGHUP");
  const onResize = () => attachment.resize(terminalSize());
  const passOn = inputFilter({
    detachKeys: [context().env.OMH_DETACH_KEY, options.interruptible ? "c" : undefined],
    type: attachment.type,
    detach: () => leave(0),
    deliver: async (paste) => (await import("../../access/pasted-images.ts")).deliverImages(sandbox, paste),
  });
  // Ink leaves standard input set to give text, and only this encoding keeps bytes that are not UTF-8.
  const encoding = stdin.readableEncoding;
  if (encoding) stdin.setEncoding("latin1");
  const onKeys = (keys: Buffer | string) =>
    passOn(typeof keys === "string" ? Buffer.from(keys, "latin1") : keys);

  for (const signal of ENDING_SIGNALS) process.on(signal, onSignal);
  stdout.on("resize", onResize).on("error", onClosed);
  stdin.on("data", onKeys).on("end", onClosed).on("error", onClosed).resume();
  try {
    if (attachment.rejoined) show(Buffer.from(savedModes.read(modesFile)?.setting ?? ""));
    attachment.output.on("data", show).resume();
    if (!attachment.output.readableEnded) await once(attachment.output, "end");
    const code = leftWith ?? (await attachment.exitCode());
    return { exited: leftWith === undefined, code, rejoined: attachment.rejoined };
  } finally {
    attachment.detach();
    const undoing = modes.undoing();
    if (undoing) stdout.write(`${undoing}\x1b[0m`);
    await terminal.restore();
    for (const signal of ENDING_SIGNALS) process.off(signal, onSignal);
    stdout.off("resize", onResize);
    stdin.off("data", onKeys).off("end", onClosed).pause();
    if (encoding) stdin.setEncoding(encoding);
  }
}
