import { basename, join, resolve } from "node:path";
import { OmhError, UsageError } from "../core/errors.ts";
import { removeAll } from "../core/files.ts";
import type { Repo } from "../core/session.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { argsFor } from "../harness/command.ts";
import { inHome } from "../home/layout.ts";
import { readSource } from "../profile/source.ts";
import { didYouMean } from "../profile/suggest.ts";
import type { Action } from "./actions.ts";
import { IN_FLIGHT } from "./model/job.ts";
import type { Store } from "./store/database.ts";
import { listJobs, ownedJobs } from "./store/jobs.ts";
import { repoLabel, resolveRepo } from "./store/repos.ts";
import { type Job, POLICIES, type Policy } from "./types.ts";

export interface Agent {
  name: string;
  runtime: string;
  repos: Repo[];
  capabilities: Action[];
  policy: Policy;
  /** The path of the text that goes before each of its prompts. */
  template?: string;
  model?: string;
  /** Set if each job starts a new harness session, so that its jobs can run side by side. */
  fresh?: true;
}

export type AgentRequest = Omit<Agent, "capabilities" | "policy"> & Partial<Agent>;

/** In a comment these follow `/omh`, where an agent's name can stand too. */
const RESERVED = [
  "help",
  "status",
  "ask",
  "review",
  "implement",
  "retry",
  "cancel",
  "merge",
  "resume",
  "omh",
  "ephemeral",
];
const LONGEST_TEMPLATE = 20_000;

const writes = (policy: Policy) => POLICIES.indexOf(policy) >= POLICIES.indexOf("workspace-write");

export function listAgents(store: Store): Agent[] {
  return store.documents("SELECT data FROM agents ORDER BY name");
}

/** In any letter case. */
function findAgent(store: Store, name: string): Agent | undefined {
  return store.documents<Agent>("SELECT data FROM agents WHERE name = ?", name)[0];
}

export function requireAgent(store: Store, name: string): Agent {
  const agent = findAgent(store, name);
  if (agent) return agent;
  const names = listAgents(store).map((known) => known.name);
  throw new OmhError("not_found", `there is no agent called ${name}`, {
    remedy: `${didYouMean(name, names)}Register one: omh agent start <name> --runtime claude`,
  });
}

export function saveAgent(store: Store, given: Agent): Agent {
  const agent = { ...given, repos: [...new Map(given.repos.map((repo) => [repo.key, repo])).values()] };
  store.run("INSERT OR REPLACE INTO agents VALUES (?, ?)", agent.name, store.encode(agent));
  return agent;
}

export const isAllowedOn = (agent: Agent, repo: Repo): boolean =>
  agent.repos.some(({ key }) => key === repo.key);

export function requireAble(store: Store, name: string, repo: Repo, action: Action): Agent {
  const agent = requireAgent(store, name);
  if (!isAllowedOn(agent, repo)) {
    throw new OmhError("not_allowed", `${agent.name} is not allowed on ${repo.root}`, {
      remedy: `Allow it, from that checkout: omh agent repos ${agent.name} --add .`,
    });
  }
  if (agent.capabilities.includes(action)) return agent;
  throw new OmhError(
    "not_allowed",
    `${agent.name} cannot ${action}: it can only ${agent.capabilities.join(" and ")}`,
    {
      remedy: `Use another agent (omh agent list), or register one: omh agent start <name> --runtime ${agent.runtime} --capability ${action}`,
    },
  );
}

/** A bare name is a file in the home's templates folder. */
export function templatePath(word: string, cwd: string): string {
  return /[/.]/.test(word) ? resolve(cwd, word) : inHome.templates(`${word}.md`);
}

export function templateOf({ template: path }: Pick<Agent, "template">): Job["template"] {
  if (!path) return undefined;
  const text = readSource(path);
  if (text === undefined)
    throw new OmhError("invalid_settings", `there is no template at ${path}`, {
      remedy: "Write it there, or name another file.",
    });
  if (Buffer.byteLength(text) > LONGEST_TEMPLATE)
    throw new OmhError("limit_exceeded", `the template ${path} is over ${LONGEST_TEMPLATE} bytes`, {
      remedy: "Shorten it, or move the detail into a skill.",
    });
  return { name: basename(path, ".md"), text };
}

export function requireRuntime(runtime: string, model: string | undefined): void {
  const adapter = loadAdapter(runtime);
  argsFor(adapter, "headless", { prompt: "" });
  if (model) argsFor(adapter, "model", { model });
}

/** With neither capabilities nor a policy, an agent can do all three kinds of job. */
export function registerAgent(store: Store, request: AgentRequest): Agent {
  const { name, runtime, model } = request;
  if (!/^[a-z][\w-]{0,38}$/i.test(name) || RESERVED.includes(name.toLowerCase())) {
    throw new UsageError(
      `an agent cannot be called ${name}`,
      `Use a letter, then up to 38 letters, digits, dashes and underscores, and none of: ${RESERVED.join(", ")}`,
    );
  }
  const policy =
    request.policy ??
    (request.capabilities?.includes("implement") === false ? "read-only" : "workspace-write");
  const capabilities =
    request.capabilities ?? (writes(policy) ? ["ask", "review", "implement"] : ["ask", "review"]);
  if (capabilities.includes("implement") && !writes(policy))
    throw new UsageError(
      `an agent whose policy is ${policy} cannot implement`,
      "Use --policy workspace-write",
    );
  requireRuntime(runtime, model);
  templateOf(request);
  return store.transaction(() => {
    if (findAgent(store, name))
      throw new OmhError("already_exists", `there is already an agent called ${name}`, {
        remedy: `Choose another name, or first: omh agent remove ${name}`,
      });
    return saveAgent(store, { ...request, policy, capabilities });
  });
}

/** `add` and `remove` are words for `resolveRepo`. A checkout that has gone can still be removed by its path. */
export async function changeRepos(
  store: Store,
  name: string,
  { add = [], remove = [] }: { add?: string[]; remove?: string[] },
  cwd: string,
  dryRun: boolean,
): Promise<Repo[]> {
  const own = requireAgent(store, name).repos;
  const added = await Promise.all(add.map((word) => resolveRepo(store, word, cwd)));
  const removed = await Promise.all(
    remove.map((word) => own.find(({ root }) => root === word) ?? resolveRepo(store, word, cwd)),
  );
  return store.transaction(() => {
    const agent = requireAgent(store, name);
    const repos = [...agent.repos, ...added].filter(({ key }) => !removed.some((repo) => repo.key === key));
    return saveAgent(store, { ...agent, repos }).repos;
  }, dryRun);
}

export interface Conversation {
  id: string;
  /** What its harness last said that it had cost. */
  paid?: number;
}

/** An agent has a harness session for each repository, so that nothing it read in one reaches another. */
export function pinnedConversation(store: Store, agent: string, repo: Repo): Conversation | undefined {
  const sql = "SELECT id, coalesce(paid, 0) AS paid FROM conversations WHERE agent = ? AND repo = ?";
  return store.all<Conversation>(sql, agent, repo.key)[0];
}

/** An agent with the id of its harness session in each repository, by that repository's label. */
export function viewAgent(store: Store, agent: Agent): Agent & { sessions: Record<string, string | null> } {
  const idIn = (repo: Repo) => pinnedConversation(store, agent.name, repo)?.id ?? null;
  return {
    ...agent,
    sessions: Object.fromEntries(agent.repos.map((repo) => [repoLabel(store, repo), idIn(repo)])),
  };
}

export function pinConversation(store: Store, agent: string, repo: Repo, { id, paid }: Conversation): void {
  store.run("INSERT OR REPLACE INTO conversations VALUES (?, ?, ?, ?)", agent, repo.key, id, paid);
}

const folderOf = (agent: string) => inHome.conversations(agent);

export const conversationFile = (agent: string, repo: Repo): string =>
  join(folderOf(agent), `${repo.key}.tar`);

/** Its next job starts a new harness session. */
export function restartAgent(store: Store, name: string): Agent {
  return store.transaction(() => {
    const agent = requireAgent(store, name);
    const busy = [...listJobs(store, { agent: agent.name, states: IN_FLIGHT }), ...ownedJobs(store)].find(
      (job) => job.agent === agent.name,
    );
    if (busy) {
      throw new OmhError("busy", `${agent.name} has a job in flight, ${busy.id}`, {
        remedy: `Wait for it (omh job watch ${busy.id}), or: omh job cancel ${busy.id}`,
      });
    }
    store.run("DELETE FROM conversations WHERE agent = ?", agent.name);
    store.afterCommit(() => removeAll(folderOf(agent.name)));
    return agent;
  });
}

export function removeAgent(store: Store, name: string): Agent {
  return store.transaction(() => {
    const agent = restartAgent(store, name);
    store.run("DELETE FROM agents WHERE name = ?", agent.name);
    return agent;
  });
}
