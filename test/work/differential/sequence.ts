import { hash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { isOmhError } from "../../../src/core/errors.ts";
import { readWork } from "../../../src/work/state.ts";
import type { World } from "../../support/world.ts";
import { BRANCH, Pair } from "./pair.ts";
import { inPlainClone, VERBS } from "./verbs.ts";

const STEPS = 14;
/** A shallow clone ends at the session's first commit, so nobody goes back past that. */
const AFTER_START = '[ "$(git log -1 --format=%s)" != second ]';

function randomFrom(seed: number) {
  let count = 0;
  const below = (limit: number) => hash("sha256", `${seed} ${count++}`, "buffer").readUInt32BE() % limit;
  return <T>(...items: T[]): T => items[below(items.length)];
}

type Pick = ReturnType<typeof randomFrom>;

/** Few places, so that conflicts are common. */
function edit(pick: Pick, word: string): string {
  const [line, file] = [pick(1, 5, 6, 12, 20), pick("b", "c", "d", "e")];
  const put = `put ${line} ${word}`;
  return pick(put, put, put, `echo ${word} > ${file}`, `printf '${word}\\0' > ${file}`, `rm -f ${file}`);
}

function agentStep(pick: Pick, word: string, isStopped: boolean): string {
  const change = edit(pick, word);
  const unmark = "sed -i '/^[<=>]\\{7\\}/d' *";
  const carryOn = `git add -A; git rebase --continue || git commit -m ${word}`;
  if (isStopped)
    return pick(
      `${unmark}; ${carryOn}`,
      `${unmark}; ${carryOn}`,
      `${unmark}; git add -A`,
      `git checkout --${pick("ours", "theirs")} . || ${unmark}; ${carryOn}`,
      "git merge --abort || git rebase --abort",
      pick("git checkout -- .", "git reset --hard", "git add -A", change),
    );
  return pick(
    ...Array(4).fill(`${change}; save ${word}`),
    ...Array(2).fill(change),
    pick(`${change}; git add -A`, "git stash -u; git stash pop"),
    `${AFTER_START}; ${change}; git add -A; git commit --amend --allow-empty -m ${word}`,
    pick("git rebase main", "git merge --no-edit main"),
    `${AFTER_START}; git reset --${pick("hard", "hard", "soft", "mixed")} HEAD~`,
    pick(
      `git switch -C side; ${change}; save ${word}; git switch ${BRANCH}`,
      "git switch side",
      `git switch ${BRANCH}`,
    ),
    "git merge --no-edit side",
    pick("git checkout -- .", "git clean -fd", "git checkout -- .; git clean -fd"),
  );
}

function userStep(pick: Pick, step: number): string {
  const change = edit(pick, `user${step}`);
  return pick(
    ...Array(4).fill(`${change}; save trunk${step}`),
    `git switch --detach ${BRANCH}; ${change}; save hand${step}; git update-ref refs/heads/${BRANCH} HEAD; git switch main`,
    pick(
      `${AFTER_START}; git reset --hard HEAD~`,
      `git log -1 --format=%s | grep ^trunk; ${change}; git add -A; git commit --amend --allow-empty -m trunk${step}`,
    ),
    pick(
      "git reflog expire --expire=now --all; git gc --prune=now",
      `git update-ref refs/heads/${BRANCH} main`,
    ),
  );
}

/** How often each verb ran, and how often it refused. */
export type Tally = Record<string, { done: number; refused: number }>;

function expectSame(pair: Pair, who: "agent" | "user", script?: string): string {
  const [real, plain] = pair.run(who, script);
  expect(real).toBe(plain);
  return real;
}

async function runVerb(pair: Pair, name: string, tally: Tally, trace: string[]): Promise<void> {
  const { real, agent, user, refuses } = VERBS[name];
  const refs = pair.refs();
  const branch = () => pair.rig.user(`git rev-parse ${BRANCH}`);
  const before = name.startsWith("sync") && branch();
  const running = real(pair);
  if (!running) return;
  trace.push(`omh ${name}`);
  tally[name] ??= { done: 0, refused: 0 };
  const result = await running.catch((error) => (isOmhError(error) ? error : Promise.reject(error)));
  if (result instanceof Error) {
    trace.push(`  refused: ${result.message}`);
    tally[name].refused++;
    expect(result.message).toMatch(refuses);
    expect(pair.refs()).toBe(refs);
    return;
  }
  tally[name].done++;
  if (agent) pair.plainAgent(inPlainClone(agent(result)));
  if (user) pair.plainUser(user);
  // With nothing of the agent's waiting, a sync takes the branch along.
  if (before && before !== branch()) pair.plainAgent(inPlainClone(`! lacks_users; publish HEAD`));
}

/** `rm` with no answer either refuses, or leaves all that the agent had within reach of the user's branches. */
async function expectSafeRemoval(pair: Pair): Promise<void> {
  const { rig } = pair;
  const [status, head] = [rig.agent("git status --porcelain"), rig.agent("git rev-parse HEAD")];
  const refusal = await rig.remove().then(
    () => undefined,
    (error) => error.message,
  );
  if (refusal) return expect(refusal).toContain("exists nowhere else");
  expect(status).toBe("");
  const unheld = rig.user(
    `git log --ignore-missing --no-merges --format=%s ${head} --not --branches --remotes`,
  );
  const isSquashed = () => rig.user(`git log --format=%s main`).includes("trunk");
  if (/^(agent|Work|Squashed)/m.test(unheld)) expect(isSquashed()).toBe(true);
}

/** Random steps on a session and on two plain clones. It throws, with the steps, at the first difference. */
async function runSequence(world: World, seed: number, tally: Tally): Promise<void> {
  const pick = randomFrom(seed);
  const history = pick("trunk", "trunk", "trunk", "none");
  const pair = await new Pair(world, `${seed}`).start(history);
  const trace = [`seed ${seed}, history ${history}`];
  let state = "";
  try {
    for (let step = 0; step < STEPS; step++) {
      const isStopped = /^(MERGE_HEAD|rebase-merge)$/m.test(state);
      const who = pick("agent", "agent", "user", "omh", "omh");
      if (who === "omh") {
        const usual = ["commit --keep", "commit --keep", "commit -m", "sync", "sync", "sync --rebase"];
        const all = Object.keys(VERBS).filter((name) => isStopped || name !== "sync --abort");
        await runVerb(
          pair,
          pick(...usual, ...all, ...(isStopped ? Array(4).fill("sync --abort") : [])),
          tally,
          trace,
        );
        state = expectSame(pair, "agent");
        expectSame(pair, "user");
        continue;
      }
      const script = who === "agent" ? agentStep(pick, `agent${step}`, isStopped) : userStep(pick, step);
      trace.push(`${who}: ${script}`);
      const after = expectSame(pair, who, script);
      if (who === "agent") state = after;
    }
    const conflicts = pair.plainAgent("git diff --name-only --diff-filter=U");
    expect((await readWork(pair.rig.session)).conflicts.join("\n")).toBe(conflicts);
    pair.rig.user("git fsck --no-dangling --connectivity-only");
    await expectSafeRemoval(pair);
  } catch (error) {
    error.message = `${trace.join("\n")}\n${error.message}\n${error.evidence ?? ""}`;
    throw error;
  }
}

/** One sequence for each seed from `first` on. */
export async function runSequences(world: World, first: number, count: number): Promise<Tally> {
  const tally: Tally = {};
  for (let seed = first; seed < first + count; seed++) {
    await runSequence(world, seed, tally);
    rmSync(join(world.dir, `${seed}`), { recursive: true });
  }
  return tally;
}
