import { UsageError } from "../core/errors.ts";
import type { ColorChoice } from "../ui/output.ts";

export const COLOR_CHOICES = ["auto", "always", "never"] as const;

const DEFINITIONS = {
  json: { long: "--json", global: true, help: "print the answer as JSON" },
  color: { long: "--color", value: "<when>", global: true, help: "when to use colour" },
  dryRun: { long: "--dry-run", global: true, help: "make the same checks, and change nothing" },
  new: { long: "--new", help: "start a new session" },
  account: { long: "--account", short: "-a", value: "<name>", help: "the login to use" },
  base: { long: "--base", value: "<ref>", help: "start a new session from this commit, not from trunk" },
  pr: { long: "--pr", value: "<number>", help: "start a new session from a pull request's head" },
  dirty: { long: "--dirty", help: "start a new session with your uncommitted changes" },
  name: { long: "--name", value: "<name>", help: "a name for the session, which works wherever its id does" },
  detach: { long: "--detach", help: "leave the agent working in the background" },
} as const;

type Key = keyof typeof DEFINITIONS;
export type Flags = { [K in Key]?: (typeof DEFINITIONS)[K] extends { value: string } ? string : true };

interface Flag {
  key: Key;
  long: string;
  short?: string;
  value?: string;
  global?: boolean;
  help: string;
}

/** The flags that go before a harness. The global ones go with any command. */
export const FLAGS: Flag[] = Object.entries(DEFINITIONS).map(([key, flag]) => ({ key: key as Key, ...flag }));

export interface Globals {
  json: boolean;
  color: ColorChoice;
  dryRun: boolean;
}

/** Removes omh's flags from the front of `words`. */
export function takeFlags(words: string[]): Flags {
  const flags: Record<string, string | true> = {};
  for (;;) {
    const [spelling, attached] = (words[0] ?? "").split(/=(.*)/s);
    const flag = FLAGS.find(({ long, short }) => spelling === long || spelling === short);
    if (!flag) return flags;
    words.shift();
    if (!flag.value && attached !== undefined) {
      throw new UsageError(`${flag.long} takes no value`, "See the flags: omh --help");
    }
    const value = flag.value ? (attached ?? words.shift()) : true;
    if (!value) throw new UsageError(`${flag.long} needs a value`, `Give it one: ${flag.long} ${flag.value}`);
    flags[flag.key] = value;
  }
}

export function launchOnlyFlagIn(flags: Flags): string | undefined {
  return FLAGS.find(({ key, global }) => !global && key in flags)?.long;
}

export function globalsOf({ json, color = "auto", dryRun }: Flags): Globals {
  const choice = COLOR_CHOICES.find((known) => known === color);
  if (!choice) throw new UsageError(`--color cannot be ${color}`, "Use --color auto, always or never");
  return { json: json ?? false, color: choice, dryRun: dryRun ?? false };
}
