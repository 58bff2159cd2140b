import { isAbsolute } from "node:path";
import { context } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import type { Repo } from "../core/session.ts";
import { readConfig } from "../git/config.ts";
import { git, usersRepo } from "../git/run.ts";
import type { GitHub } from "../github/connect.ts";
import { apiOfAddresses } from "../github/hosts.ts";
import type { Pull } from "../github/pulls.ts";
import { readRepository, tipOf } from "../github/repositories.ts";
import { slugOfRemote } from "../github/slug.ts";

/** The checkout's main remote, which jobs fetch from and push to. It must be `slug`, or a mirror on this machine. */
export async function remoteOf(repo: Repo, slug: string): Promise<string> {
  const config = await readConfig(repo);
  const url = config.get(`remote.${config.remote}.url`) ?? "";
  if (config.remote && (slugOfRemote(url) === slug || isAbsolute(url))) return config.remote;
  throw new OmhError("no_remote", `${repo.root} is not a clone of ${slug}`, {
    evidence: config.remote
      ? `${config.remote} is ${slugOfRemote(url) ?? "somewhere else"}`
      : "It has no remote.",
    remedy: `Run this in a checkout whose origin is ${slug}.`,
  });
}

/** The API of the host that a remote is on, which by default is the checkout's main one. */
export async function apiOfRemote(repo: Repo, remote?: string): Promise<URL> {
  const config = await readConfig(repo);
  const name = remote ?? config.remote ?? "";
  const written = config.get(`remote.${name}.url`);
  const addresses = written ? [written, await git(usersRepo(repo), ["remote", "get-url", "--", name])] : [];
  return apiOfAddresses(addresses, context().env);
}

/** The branch that a session forked from, if GitHub has it, and otherwise the default branch. */
export async function baseFor(github: GitHub, slug: string, forkedFrom = ""): Promise<string> {
  for (const name of new Set([forkedFrom, forkedFrom.replace(/^[^/]+\//, "")])) {
    if (name && !name.startsWith("omh/") && (await tipOf(github, slug, name))) return name;
  }
  return (await readRepository(github, slug)).defaultBranch;
}

export function requirePushable({ number, state, isFork, branch }: Pull, defaultBranch: string): void {
  const refuse = (why: string) =>
    new OmhError("wrong_state", `pull request ${number} ${why}, so omh will not push to it`, {
      remedy: "Open a pull request from another branch of this repository, and ask there.",
    });
  if (state !== "open") throw refuse(`is ${state}`);
  if (isFork) throw refuse("comes from a fork");
  if (branch === defaultBranch) throw refuse("comes from the default branch");
}
