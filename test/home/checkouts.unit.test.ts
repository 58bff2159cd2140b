import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { knownCheckouts } from "../../src/cleanup/checkouts.ts";
import { PROCESS_CONTEXT, withContext } from "../../src/core/context.ts";
import { silentReporter } from "../../src/core/reporter.ts";
import { requireLedger } from "../../src/git/ledger.ts";
import { findRepo } from "../../src/git/repo.ts";
import { resolveStart } from "../../src/git/start.ts";
import { inHome } from "../../src/home/layout.ts";
import { allSessions, newSession } from "../../src/home/sessions.ts";
import { requireAgent } from "../../src/jobs/agents.ts";
import { accept } from "../../src/profile/accepted.ts";
import { recordInitWrote } from "../../src/profile/initialised.ts";
import { openCheckout } from "../../src/session/moved.ts";
import { writeRecord } from "../../src/session/records.ts";
import { linkHostView } from "../../src/workspace/repositories.ts";
import { registerWorkspace } from "../../src/workspace/workspace.ts";
import { newDesk } from "../jobs/desk.ts";
import { checkout } from "../profile/fixture.ts";

const open = (cwd: string) => withContext({ ...PROCESS_CONTEXT, cwd }, () => openCheckout(silentReporter));

/** A checkout with a session, an agent, a job and accepted settings. */
async function usedCheckout() {
  const desk = await newDesk();
  const { repo, world } = desk;
  const session = newSession(repo, "s01");
  await registerWorkspace(session, await resolveStart(repo, { dryRun: false }));
  writeRecord(session, { harness: "shell", createdAt: "", usedAt: "" });
  await accept(repo, [{ name: "setup", content: "make" }]);
  recordInitWrote(repo, { setup: "make" });
  desk.queue({ action: "implement" });
  const moveTo = (name: string) => {
    renameSync(world.repo, join(world.dir, name));
    return join(world.dir, name);
  };
  return { ...desk, session, moveTo, entry: inHome.checkouts(`${repo.key}.json`) };
}

test("only the registry and git's own pointer hold a checkout's path", async () => {
  const { world, entry, session } = await usedCheckout();
  const holders = spawnSync("grep", ["-rlF", world.repo, world.home], { encoding: "utf8" }).stdout;
  expect(holders.trim().split("\n").sort()).toEqual([entry, join(session.worktree, ".git")]);
});

test("every store follows a move, even on a connection that was open before it", async () => {
  const { repo, store, job, session, moveTo } = await usedCheckout();
  linkHostView(session);
  const root = moveTo("moved");
  const there = { root, commonDir: join(root, ".git"), key: repo.key };
  expect(open(root)).toEqual(there);
  const [moved] = allSessions();
  const named = [moved.repo, job("j1").repo, ...requireAgent(store, "ada").repos, findRepo(session.worktree)];
  expect(named).toEqual([there, there, there, there]);
  expect(requireLedger(moved).ignoreFiles).toContain(join(root, ".git/info/exclude"));
  const gitDir = execFileSync("git", ["rev-parse", "--git-common-dir"], { cwd: session.worktree });
  expect(`${gitDir}`.trim()).toBe(there.commonDir);
});

test("a copy, and a new clone in the old place, get keys of their own", async () => {
  const { world, repo, moveTo } = await usedCheckout();
  const copy = join(world.dir, "copy");
  cpSync(world.repo, copy, { recursive: true });
  const keys = [open(copy).key, open(moveTo("moved")).key, open(world.makeRepo("app", { a: "" })).key];
  expect([new Set(keys).size, keys[1]]).toEqual([3, repo.key]);
});

test("a moved checkout whose entry is lost finds its sessions again", async () => {
  const { repo, entry, session, moveTo } = await usedCheckout();
  const root = moveTo("moved");
  open(root);
  rmSync(entry);
  expect(() => findRepo(session.worktree)).toThrow("no record of the checkout");
  expect(open(root).key).toBe(repo.key);
  expect(allSessions()).toMatchObject([{ uid: session.uid, repo: { root } }]);
});

test("a checkout that format 1 saw move keeps its key with no session, over one that was there before", () => {
  const { world, repo, write } = checkout();
  for (const key of [repo.key, "earlier-00000000"])
    write(`~/checkouts/${key}.json`, JSON.stringify({ format: 1, ...repo, key }));
  expect(findRepo(world.repo).key).toBe("earlier-00000000");
});

test("a dry run registers nothing", async () => {
  const { store, queue, repo } = await newDesk();
  rmSync(inHome.checkouts(), { recursive: true });
  store.transaction(() => queue(), true);
  expect(existsSync(inHome.checkouts(`${repo.key}.json`))).toBe(false);
});

test("prune has nothing more to say of a checkout that only its old jobs name", async () => {
  const { world, repo, queue, job, write } = await newDesk();
  queue();
  rmSync(world.repo, { recursive: true });
  expect([knownCheckouts([]), job("j1").repo]).toEqual([[], repo]);
  write(`~/trust/${repo.key}.json`, '{"format": 1}');
  expect(knownCheckouts([])).toMatchObject([{ state: "gone" }]);
});
