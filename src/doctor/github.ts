import { statusesOf } from "../github/checks.ts";
import { commentsSince } from "../github/comments.ts";
import { connectGitHub, type GitHub } from "../github/connect.ts";
import { protectionOf } from "../github/protection.ts";
import { openPulls } from "../github/pulls.ts";
import { readRepository, tipOf, whoAmI } from "../github/repositories.ts";
import { runsOf } from "../github/runs.ts";
import { attempt, type Check, fail, pass, skip } from "./check.ts";

/** A role says nothing of what a fine-grained token may do, so the reads that the daemon needs are tried. */
async function access(github: GitHub, slug: string): Promise<Check> {
  const name = `github ${slug}`;
  const { mayPush, defaultBranch } = await readRepository(github, slug);
  if (mayPush === false)
    return fail(
      name,
      "this login may only read it\nAsk for write access, or log in with a token that has it.",
    );
  const writing = mayPush ? "write access" : "readable; GitHub does not say whether this token may write";
  const tip = await tipOf(github, slug, defaultBranch);
  if (!tip) return fail(name, `${defaultBranch} cannot be read\nGive the token access to contents.`);
  const [runs, protection] = await Promise.all([
    runsOf(github, slug, tip),
    protectionOf(github, slug, defaultBranch),
    statusesOf(github, slug, tip),
    openPulls(github, slug),
    commentsSince(github, slug, github.limits.now()),
  ]);
  if (!runs)
    return fail(
      name,
      "its checks cannot be read, so the gate would merge nothing\nGive the token read access to actions.",
    );
  const notes = [
    runs.isPartial &&
      "checks come from workflow runs and statuses, since the token may not call the Checks API",
    !protection.isKnown &&
      `the protection of ${defaultBranch} cannot be read, so a head that is behind it will not merge`,
  ];
  return pass(name, [writing, ...notes].filter(Boolean).join("; "));
}

function hostChecks(api: string, slugs: string[]): Promise<Check[]> {
  return attempt("github", async () => {
    const github = await connectGitHub(new URL(api));
    const login = pass(
      "github",
      `${(await whoAmI(github)) ?? "an app"} at ${api}, from ${github.login.source}`,
    );
    const rows = await Promise.all(
      slugs.map((slug) => attempt(`github ${slug}`, () => access(github, slug))),
    );
    return [login, ...rows.flat()];
  });
}

/** The login for each host, and access to each watched repository. With none watched, GitHub is not asked. */
export async function githubChecks(watched: readonly { name: string; api: string }[]): Promise<Check[]> {
  if (watched.length === 0) return [skip("github", "no repository is watched")];
  const slugsOn = (api: string) => watched.filter((one) => one.api === api).map(({ name }) => name);
  const apis = new Set(watched.map(({ api }) => api));
  return (await Promise.all([...apis].map((api) => hostChecks(api, slugsOn(api))))).flat();
}
