import { printable } from "../core/text.ts";
import type { Relisting } from "../gateway/list.ts";
import type { Cli } from "./context.ts";

export function printRelisting(
  cli: Cli,
  result: Relisting,
  [done, todo]: [string, string],
  whenNone: string,
): void {
  const { warnings, ...data } = result;
  const live = data.inForce.length > 0 ? `, now in force in ${data.inForce.join(", ")}` : "";
  const line = `${cli.dryRun ? `would ${todo}` : done} ${data.changed.join(", ")}${live}`;
  cli.out.answer({ ...data, dryRun: cli.dryRun }, () => printable(data.changed.length > 0 ? line : whenNone));
  for (const warning of warnings) cli.reporter.warn(warning);
}
