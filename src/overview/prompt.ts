import type { Adapter } from "../harness/adapter.ts";
import { argsFor } from "../harness/command.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { expectTurn } from "./agent.ts";

/** A harness that cannot open on a prompt runs it headless, and exits when the turn ends. */
export function promptArguments(adapter: Adapter, prompt: string): string[] {
  return argsFor(adapter, adapter.args["first-prompt"] ? "first-prompt" : "headless", { prompt });
}

/** In the background, a lone argument is a prompt, however the harness spells one. */
export function backgroundArguments({ input: { adapter } }: Sandbox, args: string[]): string[] {
  const [prompt] = args;
  const takesOne = adapter?.args["first-prompt"] ?? adapter?.args.headless;
  const isPrompt =
    prompt !== undefined && args.length === 1 && (!prompt.startsWith("-") || /\s/.test(prompt));
  return adapter && takesOne && isPrompt ? promptArguments(adapter, prompt) : args;
}

/** omh does not know each harness's flags, so a short word after one is taken for its value. */
export function mayHoldPrompt(args: string[]): boolean {
  const isValue = (at: number) => /^-(?!-?$|p$|i$|-print$|-prompt)[^=]+$/.test(args[at - 1] ?? "");
  return args.some((arg, at) => /\s/.test(arg) || (!arg.startsWith("-") && !isValue(at)));
}

/** Call it before the harness starts. One that is running already is joined, and never sees `args`. */
export function notePrompt({ session, live }: Sandbox, harness: string, args: string[]): void {
  if (mayHoldPrompt(args) && !live.includes(harness)) expectTurn(session);
}
