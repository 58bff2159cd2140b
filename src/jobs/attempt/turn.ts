import { StringDecoder } from "node:string_decoder";
import { messageOf } from "../../core/errors.ts";
import { lastLines } from "../../core/text.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { argsFor, harnessCommand } from "../../harness/command.ts";
import { type Report, ReportReader } from "../../harness/report.ts";
import { call } from "../../sandbox/call.ts";
import { JobFault } from "../faults.ts";
import type { Turn } from "../types.ts";
import type { JobSandbox } from "./runner.ts";

const MOST_MEGABYTES = 32;
const MOST_BYTES = MOST_MEGABYTES << 20;
const LONGEST_LINE = 1 << 20;
const KEPT_ERRORS = 16_384;

export interface TurnEnd {
  /** `lost` if the harness went without a word, and `unheard` if only the connection to it ended. */
  exit: { code: number; seconds: number } | "lost" | "unheard";
  report: Report;
  stderr: string;
}

export interface Listener {
  signal: AbortSignal;
  /** Each whole line, from the turn's first. What it throws ends the turn. */
  onLines(lines: string[], reader: ReportReader): void;
}

function commandFor(
  { input }: JobSandbox,
  adapter: Adapter,
  turn: Turn,
  model: string | undefined,
): string[] {
  const { prompt, resume: id } = turn;
  const way = argsFor(adapter, id ? "headless-resume" : "headless", { prompt, id });
  // After a subcommand such as `exec`, and before one such as `resume`.
  const at = way[0]?.startsWith("-") ? 0 : 1;
  const args = way.toSpliced(at, 0, ...(model ? argsFor(adapter, "model", { model }) : []));
  return harnessCommand(adapter, args, input.profile.settings, input.standIn);
}

/** Starts a turn, unless it has been started, and reads it to its end. All that it prints is untrusted. */
export async function followTurn(
  sandbox: JobSandbox,
  adapter: Adapter,
  turn: Turn,
  model: string | undefined,
  { signal, onLines }: Listener,
): Promise<TurnEnd> {
  const exec = await call(sandbox.guest, "followTurn", {
    name: turn.name,
    harness: adapter.name,
    seconds: turn.seconds ?? 0,
    bytes: MOST_BYTES,
    command: commandFor(sandbox, adapter, turn, model),
  });
  const reader = new ReportReader(adapter.read.output);
  const decoder = new StringDecoder();
  let [bytes, unfinished, errors] = [0, "", ""];
  const hangUp = () => {
    exec.close();
    exec.stdout.destroy();
  };
  signal.addEventListener("abort", hangUp);
  const heard = new Promise((resolve) => {
    exec.stderr.on("data", (chunk) => (errors = `${errors}${chunk}`.slice(-KEPT_ERRORS)));
    exec.stderr.on("end", resolve).on("close", resolve).on("error", resolve);
  });
  try {
    signal.throwIfAborted();
    for await (const chunk of exec.stdout as AsyncIterable<Buffer>) {
      bytes += chunk.length;
      const text = decoder.write(chunk);
      const [first = "", ...rest] = text.split("\n");
      const lines = [unfinished.length > LONGEST_LINE ? unfinished : unfinished + first, ...rest];
      unfinished = lines.pop() ?? "";
      onLines(
        lines.filter((line) => line.length <= LONGEST_LINE),
        reader.write(text),
      );
      if (bytes >= MOST_BYTES)
        throw new JobFault(
          "failed",
          "output_flood",
          `${adapter.name} printed more than ${MOST_MEGABYTES} MB, and was stopped`,
        );
    }
    await heard;
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof JobFault) throw error;
    // Whatever the sandbox said of its ending, not all of the output was read.
    errors = messageOf(error);
  } finally {
    signal.removeEventListener("abort", hangUp);
    exec.close();
  }
  signal.throwIfAborted();
  const [line = "", code, seconds] = /\nomh-turn (?:(\d+) (\d+)|lost)\n$/.exec(errors) ?? [];
  return {
    exit: code ? { code: Number(code), seconds: Number(seconds) } : line ? "lost" : "unheard",
    report: reader.write("\n").report(),
    stderr: lastLines(errors.slice(0, errors.length - line.length), 20),
  };
}
