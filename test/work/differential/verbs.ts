import { readLog } from "../../../src/work/log.ts";
import { pushSession } from "../../../src/work/push.ts";
import { BRANCH, type Pair } from "./pair.ts";

/**
 * Each of omh's verbs, with what a person would type in two plain clones to the same end. In the agent's clone,
 * refs/trunks holds each trunk that it has fetched, and refs/left the branch as it last pushed that.
 */

const HOSTS = `host/${BRANCH}`;

const HELPERS = `git fetch -q host '+refs/heads/*:refs/remotes/host/*'
  commit_all() { git add -A; if [ -e .git/MERGE_HEAD ] || ! git diff --cached --quiet; then git commit -qm "$1"; fi; }
  publish() { git push -qf host $1:refs/heads/${BRANCH}; git update-ref refs/left $1; }
  # What the user did on the branch, and the agent has neither merged nor had rebased by a sync.
  lacks_users() {
    { git log --format=%s ${HOSTS} --not HEAD $(cat .git/MERGE_HEAD 2>/dev/null) --glob=refs/trunks | grep ^hand
      git log --format=%s ${HOSTS} --not HEAD $(cat .git/MERGE_HEAD 2>/dev/null) refs/left | grep -E '^(hand|trunk|second)'
    } | grep -qvxFf <(git log --format=%s HEAD | grep -xFf <(git log --format=%s --glob=refs/rebased --not HEAD))
  }
  merge_users() { if lacks_users; then git update-ref refs/users/$(git rev-parse ${HOSTS}) ${HOSTS}; git merge -q --no-edit ${HOSTS}; fi; }
`;

const syncing = (integrate: string) => `
  forks=$(git for-each-ref --format='%(objectname)' refs/trunks)
  fetch_trunk() { git update-ref refs/trunks/$(git rev-parse host/main) host/main; git branch -qf --no-track main host/main; }
  checkpoint() { before=$(git rev-parse HEAD); merging=$(cat .git/MERGE_HEAD 2>/dev/null || true); commit_all checkpoint
    git update-ref -d refs/checkpoint; if [ $before != $(git rev-parse HEAD) ] && [ -z "$merging" ]; then git update-ref refs/checkpoint HEAD; fi; }
  ${integrate}`;

const HAS_TRUNK = "! lacks_users && git merge-base --is-ancestor host/main HEAD";

export interface Verb {
  /** Undefined if it does not apply just now. */
  real(pair: Pair): Promise<unknown> | undefined;
  agent?: (result) => string;
  user?: string;
  /** The refusals that it may give. */
  refuses: RegExp;
}

const CANNOT_LAND =
  "unresolved conflict|middle of a rebase|conflict markers|that the sandbox lacks|, which lacks \\d+ commit";

/** Commits in a line on top of the branch, all of them the agent's. */
function isLine(pair: Pair): boolean {
  return (
    pair.plainAgent(`${HELPERS}
    count() { git rev-list --count HEAD "$@"; }
    n=$(count ^${HOSTS})
    if [ $n -gt 1 ] && git merge-base --is-ancestor ${HOSTS} HEAD && [ $n = $(count --no-merges --not ${HOSTS} --glob=refs/trunks --glob=refs/users) ]; then echo yes; fi`) ===
    "yes"
  );
}

async function keepAllButFirst({ rig }: Pair) {
  const numbers = (await readLog(rig.session)).commits.flatMap(({ number, landedAs }) =>
    landedAs ? [] : number,
  );
  return rig.keep(numbers.slice(1).join(","));
}

export const VERBS: Record<string, Verb> = {
  "commit --keep": {
    real: ({ rig }) => rig.keep(),
    agent: () => "commit_all wip; merge_users; publish HEAD",
    refuses: new RegExp(CANNOT_LAND),
  },
  "commit --keep 2-n": {
    real: (pair) => (isLine(pair) ? keepAllButFirst(pair) : undefined),
    agent: () => `git worktree add -q --detach ../picking ${HOSTS}
      git -C ../picking cherry-pick --keep-redundant-commits $(git rev-list --reverse ${HOSTS}..HEAD | tail -n +2)
      picked=$(git -C ../picking rev-parse HEAD); git worktree remove ../picking
      git reset -q --soft $(git commit-tree -p $picked -m first 'HEAD^{tree}'); publish $picked`,
    refuses: new RegExp(`${CANNOT_LAND}|does not apply|not committed`),
  },
  "commit -m": {
    real: ({ rig }) => rig.squash(),
    agent: () => `commit_all wip
      below=$(git rev-list --boundary HEAD --not ${HOSTS} --glob=refs/trunks --glob=refs/users | sed -n 's/^-//p')
      parents="${HOSTS} \${below:=HEAD}"
      # Trunk's commits that the agent has gone back from leave the branch. They are not reverted on it.
      if ! lacks_users && git log --format=%s HEAD..${HOSTS} | grep -qE '^(trunk|second|hand)'; then parents=$below; fi
      merge_users
      parents=$(git merge-base --independent $parents)
      if [ $(wc -w <<<$parents) = 1 ] && git diff --quiet $parents HEAD; then git reset -q $parents
      else git reset -q $(git commit-tree $(git rev-parse $parents | sed 's/^/-p /') -m squashed 'HEAD^{tree}'); fi
      publish HEAD`,
    refuses: new RegExp(CANNOT_LAND),
  },
  sync: {
    real: ({ rig }) => rig.sync(),
    agent: ({ outcome }) =>
      outcome === "unresolved"
        ? ":"
        : syncing(
            `if ${HAS_TRUNK}; then fetch_trunk; else checkpoint; fetch_trunk; merge_users && git merge -q --no-edit main || true; fi`,
          ),
    refuses: /unresolved conflict|middle of a rebase/,
  },
  "sync --rebase": {
    real: ({ rig }) => rig.sync(undefined, { rebase: true }),
    agent: ({ outcome }) =>
      outcome === "unresolved"
        ? ":"
        : syncing(`all_forks() { git merge-base --all HEAD host/main $forks; }
        dropped() { for fork in $(all_forks); do
          git merge-base --is-ancestor $fork host/main || git log --format=%s host/main..$fork | grep -qvE '^(trunk|second|hand|Merge omh)' || echo $fork
        done; }
        upstream() { if [ -z "$(dropped)" ]; then git rev-parse host/main; elif [ $(all_forks | wc -l) = 1 ]; then dropped
          else git commit-tree -m both -p host/main $(dropped | sed 's/^/-p /') host/main^{tree}; fi; }
        if ${HAS_TRUNK} && [ -z "$(git rev-list --merges host/main..HEAD)" ] && [ $(upstream) = $(git rev-parse host/main) ]; then fetch_trunk
        else checkpoint; fetch_trunk
          if merge_users; then git update-ref refs/rebased/$(git rev-parse HEAD) HEAD; git rebase -q --onto main $(upstream) || true; fi
        fi`),
    refuses: /unresolved conflict|middle of a rebase|as part of a merge/,
  },
  "sync --abort": {
    // Git's own abort fails, or drops them, if there are edits on top. omh keeps those, so the two cannot be compared then.
    real: (pair) =>
      /^[^U][MD]/m.test(pair.plainAgent("git status --porcelain")) ? undefined : pair.rig.abort(),
    agent: () => `git merge --abort || git rebase --abort || git reset -q --merge
      if [ "$(git rev-parse -q --verify refs/checkpoint)" = $(git rev-parse HEAD) ]; then git reset -q HEAD~; fi; git update-ref -d refs/checkpoint`,
    refuses: /nothing to abort/,
  },
  merge: {
    real: ({ rig }) => rig.merge(),
    user: `git merge -q -m 'Merge omh' ${BRANCH}`,
    refuses: /nothing has landed|conflicts with main/,
  },
  "merge --squash": {
    real: ({ rig }) => rig.merge({ squash: true, message: "trunk squashed" }),
    user: `git merge -q --squash ${BRANCH}; git diff --cached --quiet || git commit -qm 'trunk squashed'`,
    refuses: /nothing has landed|conflicts with main/,
  },
  "push --force": {
    real: ({ rig }) => pushSession(rig.session, "fix", { force: true }, rig.reporter),
    user: `git push -q --force-with-lease origin ${BRANCH}:fix`,
    refuses: /nothing has landed/,
  },
};

export const inPlainClone = (script: string): string => HELPERS + script;
