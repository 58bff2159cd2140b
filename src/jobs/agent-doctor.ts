import { existsSync } from "node:fs";
import { probeAccount, probeEveryRoute } from "../accounts/login/probe.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Repo } from "../core/session.ts";
import { attempt, type Check, fail, pass, skip } from "../doctor/check.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { trustedProfile } from "../session/launch/inputs.ts";
import { type Agent, conversationFile, pinnedConversation, requireRuntime, templateOf } from "./agents.ts";
import type { Store } from "./store/database.ts";

function sessionCheck(store: Store, { name, fresh, policy }: Agent, repo: Repo): Check {
  const id = pinnedConversation(store, name, repo)?.id;
  if (!id)
    return skip(
      "session",
      fresh || policy === "read-only" ? "each job starts its own" : "its first job starts one",
    );
  return existsSync(conversationFile(name, repo))
    ? pass("session", `${id} is stored`)
    : fail(
        "session",
        `${id} is no longer stored. Its next job starts a new one, as would: omh agent restart ${name}`,
      );
}

async function repoChecks(store: Store, agent: Agent, repo: Repo, reporter: Reporter): Promise<Check[]> {
  if (!existsSync(repo.commonDir))
    return [
      fail(
        "repo",
        `${repo.root} is no longer a checkout: omh agent repos ${agent.name} --remove ${repo.root}`,
      ),
    ];
  const { settings } = await trustedProfile(repo, reporter, true);
  const credential = await attempt("credential", async () => {
    const probe = agent.policy === "read-only" ? probeEveryRoute : probeAccount;
    const { status, detail } = await probe(loadAdapter(agent.runtime), settings.account, repo, reporter);
    return (status === "works" ? pass : fail)("credential", detail);
  });
  return [pass("repo", repo.root), sessionCheck(store, agent, repo), ...credential];
}

/** Whether an agent's next job could start. It asks the model one short question. */
export async function examineAgent(store: Store, agent: Agent, reporter: Reporter): Promise<Check[]> {
  const { name, runtime, model, repos } = agent;
  const checks = await attempt("runtime", () => {
    requireRuntime(runtime, model);
    return pass("runtime", `${runtime} ${loadAdapter(runtime).version}`);
  });
  if (agent.template)
    checks.push(...(await attempt("template", () => pass("template", `${templateOf(agent)?.name}`))));
  if (repos.length === 0) checks.push(fail("repo", `it is allowed on none: omh agent repos ${name} --add .`));
  for (const repo of repos)
    checks.push(...(await attempt("repo", () => repoChecks(store, agent, repo, reporter))));
  return checks;
}
