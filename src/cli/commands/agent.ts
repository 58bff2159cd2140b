import { type Command, InvalidArgumentError, Option } from "commander";
import { context } from "../../core/context.ts";
import { printableLine } from "../../core/text.ts";
import { ACTIONS, type Action } from "../../jobs/actions.ts";
import { examineAgent } from "../../jobs/agent-doctor.ts";
import {
  type AgentRequest,
  changeRepos,
  listAgents,
  registerAgent,
  removeAgent,
  requireAgent,
  restartAgent,
  templatePath,
  viewAgent,
} from "../../jobs/agents.ts";
import { repoLabel } from "../../jobs/store/repos.ts";
import { subscribeAgent } from "../../jobs/subscribe.ts";
import { POLICIES } from "../../jobs/types.ts";
import { diagnosisLines } from "../../ui/doctor.ts";
import { labelled } from "../../ui/jobs.ts";
import { headed } from "../../ui/table.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { addJobVerbs } from "../jobs/agent-run.ts";
import { repoOption, reposNamed, several, storeFor, storeToRead } from "../jobs/options.ts";

type Options = Pick<AgentRequest, "runtime" | "policy" | "template" | "model" | "fresh"> & {
  repo?: string[];
  capability?: Action[];
  session?: string;
};

function capabilities(word: string, before: Action[] = []): Action[] {
  const given = [...before, ...word.split(",")];
  if (given.every((one) => ACTIONS.some((known) => known === one)))
    return ACTIONS.filter((known) => given.includes(known));
  throw new InvalidArgumentError(`Give ${ACTIONS.join(", ")}, or several with commas between.`);
}

function show({ out }: Cli, agent: ReturnType<typeof viewAgent>): void {
  const repos = Object.entries(agent.sessions).map(([repo, id]) =>
    id ? `${repo} (harness session ${id})` : repo,
  );
  out.answer(agent, () =>
    labelled(out, [
      ["agent", agent.name],
      ["runtime", [agent.runtime, agent.model].filter(Boolean).join(", ")],
      ["can", agent.capabilities.join(", ")],
      ["policy", agent.policy],
      ["template", agent.template],
      ["sessions", (agent.fresh || agent.policy === "read-only") && "a new one for each job"],
      ["repos", repos.join("\n") || "none"],
    ]),
  );
}

function addRegistration(command: Command, cli: Cli): Command {
  return command
    .argument("<name>")
    .requiredOption("--runtime <harness>", "the harness that it runs, such as claude")
    .addOption(repoOption("where it may work, if not here; repeatable").argParser(several))
    .option(
      "--capability <kinds>",
      "ask, review or implement; repeatable (default: all that its policy allows)",
      capabilities,
    )
    .addOption(
      new Option("--policy <policy>", "read-only runs in a seat; only the last two implement").choices(
        POLICIES,
      ),
    )
    .option("--template <name or path>", "text to put before each of its prompts")
    .option("--model <model>", "the model for its harness to use")
    .action(async (name: string, { repo, capability, template, session, ...rest }: Options) => {
      const store = await storeFor(cli);
      const repos = repo ? await reposNamed(store, repo) : [cli.repo()];
      const request = {
        name,
        ...rest,
        repos,
        capabilities: capability,
        template: template && templatePath(template, context().cwd),
      };
      const agent = session
        ? await subscribeAgent(store, request, session, cli.reporter, cli.dryRun)
        : store.transaction(() => registerAgent(store, request), cli.dryRun);
      show(cli, viewAgent(store, agent));
    });
}

const agentCommand: DefineCommand = (command, cli) => {
  explain(
    command,
    "Register named agents, and give them work to do unattended",
    "omh agent start ada --runtime claude",
    'omh agent implement ada "Add a --quiet flag"',
  );
  const verb = (name: string, summary: string, example: string) =>
    explain(command.command(name), summary, `omh agent ${name} ${example}`.trim());

  addRegistration(
    verb("start", "Register an agent, with a new harness session", "rex --runtime codex --policy read-only"),
    cli,
  ).option("--fresh", "remember nothing between jobs, which can then run side by side");
  addRegistration(
    verb(
      "subscribe",
      "Register an agent that carries on a conversation",
      "ada --runtime claude --session last",
    ),
    cli,
  ).requiredOption(
    "--session <id>",
    "an omh session, the harness's own id or name for a conversation in one, or last",
  );
  addJobVerbs(command, cli);

  verb("list", "List the agents", "")
    .alias("ls")
    .action(async () => {
      const store = await storeToRead();
      const agents = listAgents(store);
      const rows = agents.map(({ name, runtime, capabilities, policy, repos }) => [
        ...[name, runtime, capabilities.join(","), policy],
        printableLine(repos.map((repo) => repoLabel(store, repo)).join(", ")),
      ]);
      cli.out.answer({ agents }, () =>
        rows.length > 0
          ? headed(cli.out, ["AGENT", "RUNTIME", "CAN", "POLICY", "REPOS"], rows)
          : "No agents. Register one: omh agent start ada --runtime claude",
      );
    });

  verb("show", "Show an agent", "ada")
    .argument("<name>")
    .action(async (name: string) => {
      const store = await storeToRead();
      show(cli, viewAgent(store, requireAgent(store, name)));
    });

  verb("repos", "Show or change where an agent may work", "ada --add ../api")
    .argument("<name>")
    .option("--add <repo>", "allow it there", several)
    .option("--remove <repo>", "no longer allow it there", several)
    .action(async (name: string, changes: { add?: string[]; remove?: string[] }) => {
      const store = await storeToRead();
      const repos = await changeRepos(store, name, changes, context().cwd, cli.dryRun);
      cli.out.answer({ repos }, () =>
        repos.length > 0
          ? repos.map((repo) => printableLine(repoLabel(store, repo)))
          : `It is allowed on no repository. Add one: omh agent repos ${name} --add .`,
      );
    });

  verb("doctor", "Check that an agent's next job could start, by asking its model one question", "ada")
    .argument("<name>")
    .action(async (name: string) => {
      const store = await storeToRead();
      const checks = await examineAgent(store, requireAgent(store, name), cli.reporter);
      cli.out.answer({ checks }, () => diagnosisLines(cli.out, { harness: name, checks }));
      if (checks.some(({ status }) => status === "fail")) process.exitCode = 1;
    });

  for (const [name, summary, change, said] of [
    [
      "restart",
      "Have an agent forget its harness sessions",
      restartAgent,
      "starts a new harness session with its next job",
    ],
    ["remove", "Remove an agent. Its jobs and their work stay", removeAgent, "is removed"],
  ] as const) {
    verb(name, summary, "ada")
      .argument("<name>")
      .action(async (given: string) => {
        const store = await storeToRead();
        const agent = store.transaction(() => change(store, given), cli.dryRun);
        cli.out.answer(agent, () => `${cli.dryRun ? "Dry run: " : ""}${agent.name} ${said}.`);
      });
  }
};

export default agentCommand;
