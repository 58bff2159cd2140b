import { OmhError } from "../../core/errors.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Session } from "../../core/session.ts";
import { readConfig } from "../../git/config.ts";
import { requireLedger } from "../../git/ledger.ts";
import { git, usersRepo } from "../../git/run.ts";
import { connectGitHub } from "../../github/connect.ts";
import { inert, inertTitle } from "../../github/inert.ts";
import { findOrOpenPull } from "../../github/pulls.ts";
import { at, slugOfRemote } from "../../github/slug.ts";
import { type Pushed, type PushOptions, pushSession } from "../../work/push.ts";
import { apiOfRemote, baseFor } from "../remote.ts";

export type PushedWithPull = Pushed & { pull?: { number: number; url: string; created: boolean } };

/** One commit speaks for itself. Several are listed, under the first one's subject. */
async function describeCommits(session: Session, tip: string): Promise<{ title: string; body: string }> {
  const range = `${requireLedger(session).base.commit}..${tip}`;
  const log = await git(usersRepo(session.repo), [
    "log",
    "-z",
    "--reverse",
    "--no-merges",
    "--format=%s%n%b",
    range,
  ]);
  const messages = log.split("\0").filter(Boolean);
  const subjects = messages.map((message) => message.split("\n")[0] ?? "");
  const [title = session.branch] = subjects;
  const body =
    messages.length === 1
      ? messages.join().slice(title.length)
      : subjects.map((line) => `- ${line}`).join("\n");
  return { title: inertTitle(title), body: inert(body) };
}

/** Pushes a session and opens its pull request, or finds the one that it has. GitHub is asked first, so a bad login pushes nothing. */
export async function pushAndOpenPull(
  session: Session,
  wanted: string | undefined,
  { dryRun, force }: PushOptions,
  reporter: Reporter,
): Promise<PushedWithPull> {
  const config = await readConfig(session.repo);
  const hosted = async (remote = "origin") => {
    const slug = slugOfRemote(config.get(`remote.${remote}.url`) ?? "");
    if (slug) return { remote, slug, api: await apiOfRemote(session.repo, remote) };
    throw new OmhError("no_remote", `the remote ${remote} does not name a repository on GitHub`, {
      remedy: "See the remotes: git remote -v",
    });
  };
  const [{ remote, slug, api }, source] = await Promise.all([
    hosted(config.get("remote.upstream.url") ? "upstream" : config.remote),
    hosted(requireLedger(session).pushed?.remote ?? config.get("remote.pushdefault") ?? config.remote),
  ]);
  if (source.api.href !== api.href) {
    throw new OmhError("no_remote", `${source.remote} and ${remote} are on different hosts`, {
      remedy: `A pull request cannot cross hosts. To push without one: omh ${session.id} push <name>`,
    });
  }
  const github = await connectGitHub(api);
  const base = await baseFor(github, slug, requireLedger(session).base.name);
  const { owner } = at(source.slug);
  if (owner === at(slug).owner && (wanted ?? requireLedger(session).pushed?.name) === base) {
    throw new OmhError("invalid_input", `a pull request into ${base} needs a branch of its own`, {
      remedy: `For example: omh ${session.id} push fix-parser --pr`,
    });
  }
  const pushed = await pushSession(session, wanted, { dryRun, force }, reporter);
  if (dryRun) return pushed;
  const draft = { head: `${owner}:${pushed.name}`, base, ...(await describeCommits(session, pushed.commit)) };
  const { pull, created } = await findOrOpenPull(github, slug, draft);
  return { ...pushed, pull: { number: pull.number, url: pull.url, created } };
}
