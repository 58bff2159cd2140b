// npx tsx test/support/write-session-samples.ts OMH: stores sessions in many states, as the omh at that path makes them.
// The archive in test/fixtures was written by the release of format 1, and never changes.
import { execFileSync } from "node:child_process";
import { FUNCTIONS, LINES } from "../work/scripts.ts";
import { emptySampleWorld, SESSION_SAMPLES } from "./sample.ts";

const CONFLICT = `agent 'put 5 agent; save mine'; put 5 trunk; put 12 twelve; save theirs; omh s sync || true`;

/** Each is a repository of that name, with one session. */
const SCRIPTS = {
  conflict: `${CONFLICT}; agent 'put 20 begun; touch loose'`,
  "conflict-twice": `${CONFLICT}; put 1 newer; save newer; omh s sync || true`,
  "conflict-unmarked": `printf 'b\\0' > bin; echo x > doomed; save more
    agent 'printf "a\\0" > bin; echo agent > doomed; save mine'; printf 't\\0' > bin; rm doomed; put 12 twelve; save theirs; omh s sync || true`,
  "conflict-discarded": `${CONFLICT}; agent 'git checkout -- a.txt'`,
  resolved: `${CONFLICT}; agent 'sed -i "/^[<=>]/d" a.txt; save resolved'`,
  synced: `agent 'put 1 one; save one'; omh s commit --keep; put 12 twelve; save theirs
    agent 'put 5 two; save two'; omh s sync; agent 'put 20 three; save three'`,
  squashed: `agent 'put 1 one; save one; put 5 loose; touch new'; omh s commit -m Squashed; agent 'put 20 later'`,
  selected: `agent 'for n in 1 5 9; do put $n c$n; save c$n; done'; omh s commit --keep 3,1`,
  rewritten: `agent 'put 1 one; save one'; omh s commit --keep; agent 'put 1 amended; git commit -qa --amend -m amended'`,
  aside: `agent 'git switch -qc side; put 1 side; save side; git tag -am Tag t; git switch -q -; put 5 stashed; git stash -q
    put 9 one; save one; /omh/bin/git-turn; put 12 staged; git add a.txt; put 20 loose; /omh/bin/git-turn'`,
  rebasing: `agent 'git switch -qc side; put 5 side; save side; git switch -q -; put 5 one; save one; git rebase side || true'`,
  users: `agent 'put 1 one; save one'; omh s commit --keep
    git switch -q --detach omh/s01; put 12 user; save user; git update-ref refs/heads/omh/s01 HEAD; git switch -q main
    agent 'put 5 two; save two'; omh s commit --keep; agent 'put 20 three; save three'`,
  history: `put 1 second; save second; omh repo set history trunk; agent 'put 5 one; save one'`,
  dirty: `put 1 dirty; omh --dirty shell -c 'echo x > x'; git checkout -q .`,
  sparse: `mkdir in out; touch in/f out/f; save more; git sparse-checkout set in; agent 'put 5 one; save one'`,
  submodule: `git init -q -b main ../lib; (cd ../lib; echo lib > f; save lib)
    git -c protocol.file.allow=always submodule add -q ../lib lib; save more; agent 'put 5 one; save one'`,
  filtered: `git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
    echo '*.secret filter=rot' > .gitattributes; echo launchcode > a.secret; echo untouched > b.secret; save more
    agent 'echo plainwords > a.secret; save one'; omh s commit --keep; agent 'echo morewords >> a.secret; save two'`,
};

const w = emptySampleWorld(SESSION_SAMPLES);
const commands = `${FUNCTIONS}
  omh() { node "$OMH" "$@"; }
  agent() { omh shell -ec "$FUNCTIONS$1"; }
`;
try {
  for (const [name, script] of Object.entries(SCRIPTS)) {
    const options = { cwd: w.makeRepo(name, LINES), env: { ...w.env, OMH: process.argv[2], FUNCTIONS } };
    execFileSync("bash", ["-ec", `${commands}${script}\nomh s down`], { ...options, stdio: "inherit" });
  }
  const kept = ["sessions", "shadow", "worktrees", "run", "checkouts"].map((name) => `home/.omh/${name}`);
  const names = [...Object.keys(SCRIPTS), "lib", ...kept];
  execFileSync("tar", ["-czf", SESSION_SAMPLES.archive, "--exclude=*.sample", "-C", w.dir, ...names]);
} finally {
  await w.destroy();
}
