import type { GitConfig } from "../../git/config.ts";
import { type Refs, remoteOf, trunkName } from "../../git/refs.ts";
import { gitLines, usersRepo } from "../../git/run.ts";
import type { Scratch } from "../../git/scratch.ts";
import { typesOf } from "../../git/transfer.ts";

/** Refs by their full names. Each holds an id, or `ref: ` and another's name. */
export type Names = Record<string, string>;

export const commitsIn = (names: Names): string[] => [
  ...new Set(Object.values(names).filter((value) => !value.startsWith("ref: "))),
];

/** The local and the remote-tracking name of the branch that a ref belongs to, the remote's first. */
function namesOf(ref: string, config: GitConfig): string[] {
  const local = /^refs\/heads\/(.+)/.exec(ref)?.[1];
  if (local) return [`refs/remotes/${remoteOf(local, config)}/${local}`, ref];
  const prefix = config
    .namesIn("remote", "url")
    .map((remote) => `refs/remotes/${remote}/`)
    .find((each) => ref.startsWith(each));
  if (prefix) return [ref, `refs/heads/${ref.slice(prefix.length)}`];
  return ref.startsWith("refs/remotes/") ? [ref] : [];
}

/** Trunk and the branches of `others`, as a sandbox gets them. With `isPublic`, it learns only what the remote has. */
export function branchNames(
  refs: Refs,
  config: GitConfig,
  others: (string | undefined)[],
  isPublic = false,
): Names {
  const trunk = trunkName(refs, config);
  const names: Names = {};
  for (const ref of [trunk && `refs/heads/${trunk}`, ...others]) {
    const pair = namesOf(ref ?? "", config);
    for (const name of pair) {
      const commit = refs.get(isPublic ? (pair[0] as string) : name)?.commit;
      if (commit) names[name] = commit;
    }
  }
  const head = `refs/remotes/${config.remote}/HEAD`;
  const declared = [refs.get(head)?.target, `refs/remotes/${config.remote}/${trunk}`].find(
    (name = "") => names[name],
  );
  return declared ? { ...names, [head]: `ref: ${declared}` } : names;
}

/** The user's tags of commits that the sandbox has. Asking its packs spares a walk of the whole history. */
export async function reachedTags(scratch: Scratch): Promise<Names> {
  const format = "--format=%(refname) %(objectname) %(object)";
  const rows = await gitLines(usersRepo(scratch.session.repo), ["for-each-ref", format, "refs/tags"]);
  const tags = rows.map((row) => {
    const [name = "", id = "", target] = row.split(" ");
    return { name, id, target: target || id };
  });
  if (tags.length === 0) return {};
  const types = await typesOf(
    scratch.given(),
    tags.map(({ target }) => target),
  );
  return Object.fromEntries(
    tags.filter(({ target }) => types.get(target) === "commit").map(({ name, id }) => [name, id]),
  );
}
