import { OmhError } from "../core/errors.ts";
import { GUEST } from "../core/paths.ts";
import type { Adapter } from "./adapter.ts";
import type { Setup } from "./schema.ts";
import { type Circumstances, type StandIn, setupsFor } from "./setup.ts";
import { fill } from "./template.ts";

/** The argv that brings the harness's home up to date, then runs it with the user's `args`. */
export function harnessCommand(
  adapter: Adapter,
  args: readonly string[],
  settings: Circumstances["settings"],
  standIn?: StandIn,
): string[] {
  const flags = args.map((arg) => arg.split("=")[0]);
  const setups = setupsFor(adapter, { settings, standIn }).filter(
    ({ unless }) => !unless.some((flag) => flags.includes(flag)),
  );
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const before = (at: number) => setups.filter((setup) => at < end && setup["again-before"] === flags[at]);
  const ours = (some: Setup[]) => some.flatMap((setup) => setup.args);
  const theirs = args.flatMap((arg, at) => [...ours(before(at)), arg]);
  return [`${GUEST.bin}/harness`, adapter.bin, ...ours(setups), ...theirs];
}

/**
 * The arguments for one way of running a harness, to be given to `harnessCommand`. `headless` and `first-prompt`
 * take a `prompt`, `resume` an `id`, `headless-resume` both, and `model` a `model`.
 */
export function argsFor(
  adapter: Adapter,
  way: keyof Adapter["args"],
  values: { prompt?: string; id?: string; model?: string; command?: string } = {},
): string[] {
  const template = adapter.args[way];
  if (!template) {
    throw new OmhError("unsupported", `${adapter.name} has no \`${way}\` arguments`, {
      remedy: `Use another harness, or add \`args.${way}\` to a copy of ${adapter.file}.`,
    });
  }
  // A prompt such as "- fix the build" must not be read as a flag.
  return fill(template, { ...values, prompt: values.prompt?.replace(/^-/, " -") });
}
