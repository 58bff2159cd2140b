import type { Reporter } from "../core/reporter.ts";
import { isRegular, listFiles } from "../git/changes.ts";
import type { GitConfig } from "../git/config.ts";
import { useTableFor } from "../git/filters/table.ts";
import { Filters, hasPersonalFilters } from "../git/filters/user-filters.ts";
import { hostViewOf } from "../git/layout.ts";
import { runGit, usersRepo } from "../git/run.ts";
import type { Scratch } from "../git/scratch.ts";
import { fetchEntries, hiddenBy } from "./sparse.ts";

/** What must happen on the host before one of the user's commits can be checked out in a session. */

export interface Preparation {
  config: GitConfig;
  sparse: string | undefined;
  reporter: Reporter;
}

async function shownFiles(scratch: Scratch, { sparse }: Preparation, commit: string) {
  const stored = await listFiles(usersRepo(scratch.session.repo), commit);
  const hidden = new Set(await hiddenBy(scratch, hostViewOf(scratch.session), sparse, commit));
  return { stored, shown: [...stored].filter(([path]) => !hidden.has(path)) };
}

/** A partial clone fetches the files that the session shows, and the attributes that say how to read them. */
export async function fetchShown(scratch: Scratch, preparation: Preparation, commit: string): Promise<void> {
  if (!preparation.config.isThin) return;
  const { stored, shown } = await shownFiles(scratch, preparation, commit);
  const attributes = [...stored].filter(([path]) => path.endsWith(".gitattributes"));
  await fetchEntries(
    scratch,
    preparation.config,
    [...shown, ...attributes].map(([, entry]) => entry),
  );
}

/** False is certain, and is found without listing every file. */
async function mayHaveFilters({ session }: Scratch, config: GitConfig, commit: string): Promise<boolean> {
  if (hasPersonalFilters(config)) return true;
  const search = ["grep", "-q", "-F", "-e", "filter", commit, "--", ":(glob)**/.gitattributes"];
  const found = await runGit(hostViewOf(session), search, {
    allow: [1],
    env: { GIT_LITERAL_PATHSPECS: "0" },
  });
  return found.code === 0 || found.stderr !== "";
}

/** Runs the user's smudge filters on a commit's files, as the attributes of `trusted` choose them. */
export async function smudgeFiles(
  scratch: Scratch,
  preparation: Preparation,
  commit: string,
  trusted = commit,
): Promise<void> {
  const { config, reporter } = preparation;
  const { session } = scratch;
  if (!(await mayHaveFilters(scratch, config, trusted))) return;
  const regular = (await shownFiles(scratch, preparation, commit)).shown.filter(([, entry]) =>
    isRegular(entry),
  );
  const filters = await Filters.of(
    scratch,
    config,
    [trusted],
    regular.map(([path]) => path),
  );
  const names = [...new Set(filters.names.values())];
  for (const name of names.filter((each) => !filters.isInstalled(each))) {
    reporter.warn(
      `the git filter ${name} is not set up here, so the session has its files as they are stored, and cannot commit changes to them`,
    );
  }
  useTableFor(
    session,
    config,
    names.filter((name) => filters.isInstalled(name)),
    commit,
  );
  await filters.smudge(regular.filter(([path]) => filters.isInstalled(filters.names.get(path) ?? "")));
}
