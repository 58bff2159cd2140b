import { isOmhError, messageOf } from "../../core/errors.ts";
import { inertLine } from "../../github/inert.ts";
import { isAllowedOn, listAgents } from "../../jobs/agents.ts";
import { type Named, published } from "../outbox/render.ts";
import type { Watch } from "../watch.ts";

const HELP = `| Command | What it does |
|---|---|
| \`/omh <agent> review [focus]\` | Reviews the current head |
| \`/omh <agent> implement [what]\` | Makes a change and pushes it. With nothing after it, fixes what reviews found |
| \`/omh ask <agent> <question>\` | Answers a question |
| \`/omh status\` | Shows the task, its jobs and the merge gate |
| \`/omh retry <job>\`, \`/omh cancel <job>\` | Runs a job again, or stops it |
| \`/omh resume <job> <verb> [text]\` | Ends a pause: retry, continue, abort or answer |
| \`/omh merge\` | Merges, if the gate clears this head |

A command starts its line, outside quotes and code. \`@<agent> review\` works too.`;

export function helpReply({ store, repo }: Watch): string {
  const agents = listAgents(store)
    .filter((agent) => isAllowedOn(agent, repo))
    .map(({ name, capabilities }) => `\`${name}\` (${capabilities.join(", ")})`);
  return `${HELP}\n\nAgents here: ${agents.join(", ") || "none yet. Register one with `omh agent start`"}.`;
}

/** A remedy that a comment can carry out is given as one. */
function remedyHere(named: Named, remedy: string): string {
  if (remedy.startsWith("`/omh ")) return remedy;
  const command = /omh job (resume j\d+ .*)/.exec(remedy)?.[1];
  return command ? `Write \`/omh ${command.replaceAll('"', "")}\`` : inertLine(published(named, remedy));
}

export function refusal(named: Named, error: unknown): string {
  const remedy = isOmhError(error) && error.remedy ? `\n\n${remedyHere(named, error.remedy)}` : "";
  return `Not done: ${inertLine(published(named, messageOf(error)))}.${remedy}`;
}
