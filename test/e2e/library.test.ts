import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { startModel } from "../../src/guest/model/server.ts";
import { newCrew, result } from "../jobs/crew.ts";
import { newWorld } from "../support/world.ts";

const { createOmh, OmhError } = createRequire(import.meta.url)(shipped("dist/index.cjs"));

const codeOf = (attempt: Promise<unknown>) =>
  attempt.then(
    () => "none",
    (error) => (error instanceof OmhError ? error.code : `${error}`),
  );

test("two homes work at once in one process, each with its own checkout, environment and log", async () => {
  const before = { ...process.env };
  await Promise.all(
    ["first", "second"].map(async (name) => {
      const world = newWorld({ name });
      world.write(`${world.home}/settings.toml`, 'env.WHO = "$WHO"');
      const [lines, notices]: string[][] = [[], []];
      const { OMH_HOME: home, ...env } = world.env;
      const omh = createOmh({
        cwd: world.repo,
        home,
        env: { ...env, WHO: name },
        log: (line) => lines.push(line),
        onNotice: (text) => notices.push(text),
      });
      const session = await omh.sessions.create({ name: "mine" });
      const script = "echo $WHO $MORE; cat > note; echo no >&2; exit 3";
      expect(await session.exec(["sh", "-c", script], { input: "text\n", env: { MORE: "too" } })).toEqual({
        code: 3,
        stdout: `${name} too\n`,
        stderr: "no\n",
      });
      expect(await (await omh.sessions.get("mine")).diff()).toContain("+text");
      expect((await session.commit({ message: "Note" })).commits).toMatchObject([{ subject: "Note" }]);
      expect(world.git(["log", "-1", "--format=%an", session.branch])).toBe("Ada User");
      expect((await world.json(["s"])).sessions).toMatchObject([{ id: "s01", name: "mine", state: "up" }]);
      expect(lines.filter((line) => / git: /.test(line)).every((line) => line.includes(world.dir))).toBe(
        true,
      );
      expect([lines.length > 10, notices]).toEqual([true, [expect.stringContaining("whole history")]]);
    }),
  );
  expect({ ...process.env }).toEqual(before);
});

test("a refusal has a code and no secret, and a removed session's handle never reaches a later one", async () => {
  const world = newWorld();
  const secret = "sk-live-4f9a1c77e2b0";
  world.write(".env", `API_KEY=${secret}\n`);
  await world.ok(["repo", "set", "carry_in", ".env"]);
  const { sessions } = createOmh({ cwd: world.repo, env: world.env });
  expect(await codeOf(sessions.get("s01"))).toBe("session_not_found");
  expect(await codeOf(sessions.create({ prompt: "Go" }))).toBe("usage");
  const first = await sessions.create();
  await first.exec(["cp", ".env", "copy"]);
  expect(await first.diff()).not.toContain(secret);
  expect(await sessions.get(secret).catch((error) => error.stack)).toContain("no session [secret]");
  expect(await codeOf(first.commit({ keep: true }))).toBe("secret_found");
  expect(await codeOf(first.commit({}))).toBe("usage");
  expect(await codeOf(first.remove())).toBe("would_lose_work");
  await first.remove({ discard: true });

  const second = await sessions.create();
  expect([second.id, await codeOf(first.remove({ discard: true }))]).toEqual([first.id, "session_not_found"]);
  expect([existsSync(second.worktree), (await sessions.list()).length]).toEqual([true, 1]);
});

test("real Claude Code starts on a prompt, with the key of the given environment, and its turn can be waited for", async () => {
  const world = newWorld();
  const model = await startModel(
    [{ steps: [{ shell: "echo 1 > one; git add one; git commit -qm One" }, { say: "Done." }] }],
    {},
  );
  onTestFinished(model.close);
  const env = {
    ...world.env,
    ANTHROPIC_API_KEY: "sk-ant-api03-made-up-for-this-test-0123456789",
    ANTHROPIC_BASE_URL: model.url,
  };
  const session = await createOmh({ cwd: world.repo, env }).sessions.create({
    harness: "claude",
    prompt: "Add a file",
  });
  expect(await session.wait({ timeoutMs: 150_000 })).toMatchObject({ outcome: "finished" });
  expect((await session.commit({ keep: true })).commits).toMatchObject([{ subject: "One" }]);
});

test("a session is synced, pushed, merged and stopped, as the command line then sees it", async () => {
  const world = newWorld();
  const remote = join(world.dir, "remote.git");
  world.git(["clone", "-q", "--bare", world.repo, remote]);
  world.git(["remote", "add", "origin", remote]);
  const { sessions } = createOmh({ cwd: world.repo, env: world.env });
  const session = await sessions.create();
  await session.exec(["sh", "-c", "for n in one two; do echo $n > $n; git add $n; git commit -qm $n; done"]);
  expect((await session.log()).commits).toMatchObject([{ number: 1 }, { number: 2, subject: "two" }]);
  expect(await session.diff({ commit: 2 })).toMatch(/^diff --git a\/two b\/two\n(?!.*one)/s);
  expect(await session.commit({ keep: "1" })).toMatchObject({ commits: [{ subject: "one" }], pending: 1 });
  expect(await codeOf(session.push())).toBe("invalid_input");
  const { commit } = await session.push({ name: "first" });
  expect(world.git(["log", "-1", "--format=%H %s", "first"], remote)).toBe(`${commit} one`);

  world.git(["checkout", "-qb", "other"]);
  world.write("three", "3\n");
  world.git(["add", "three"]);
  world.git(["commit", "-qm", "three"]);
  expect(await session.sync({ base: "other" })).toMatchObject({ outcome: "merged", files: 1 });
  await session.commit({ keep: true });
  expect(await session.merge()).toMatchObject({ into: "other", outcome: "fast-forward" });
  expect(existsSync(join(world.repo, "two"))).toBe(true);
  expect(await codeOf(session.undo({ turn: -1 }))).toBe("usage");

  await session.stop();
  expect(await session.status()).toMatchObject({ state: "stopped", work: { pending: 0 } });
  expect(await sessions.list()).toMatchObject((await world.json(["s"])).sessions);
});

test("a job runs in the program, is cancelled by its signal and retried, or is left to the daemon", async () => {
  const { world, show } = await newCrew(
    [
      {
        steps: [
          { shell: "echo 1 > one; git add one; git commit -qm One" },
          result("implemented", "Added it."),
        ],
      },
    ],
    { ada: [] },
  );
  const notices: string[] = [];
  const { jobs } = createOmh({ cwd: world.repo, env: world.env, onNotice: (text) => notices.push(text) });
  expect(await codeOf(jobs.ask("bob", "Why?"))).toBe("not_found");
  expect(await codeOf(jobs.ask("ada", "Why?", { timeLimit: "soon" }))).toBe("usage");
  await expect(jobs.ask("ada", "Why?", { signal: AbortSignal.abort() })).rejects.toMatchObject({
    name: "AbortError",
  });
  expect(await jobs.list()).toEqual([]);

  const stop = new AbortController();
  const running = jobs.implement("ada", "Add a file", { signal: stop.signal });
  await expect.poll(() => jobs.list({ state: "running" }), { timeout: 60_000 }).toHaveLength(1);
  stop.abort();
  const { id, state } = await running;
  expect(state).toBe("cancelled");

  const kinds: string[] = [];
  const onEvent = ({ kind }) => {
    kinds.push(kind);
    throw new Error("a listener's own fault");
  };
  const done = await jobs.retry(id, { onEvent });
  expect(done).toMatchObject({ state: "succeeded", result: { summary: "Added it." } });
  expect(world.git(["log", "-1", "--format=%s", done.branch])).toBe("One");
  expect(kinds).toContain("landed");
  expect(await jobs.get(id)).toEqual(await show(id));
  expect(await codeOf(jobs.cancel(id))).toBe("wrong_state");

  const queued = await jobs.ask("ada", "Why?", { background: true });
  expect([queued.state, notices.at(-1)]).toEqual(["queued", expect.stringContaining("omh daemon start")]);
  expect(await codeOf(jobs.wait(queued.id, { timeoutMs: 1 }))).toBe("timed_out");
  const waited = jobs.wait(queued.id);
  await jobs.cancel(queued.id);
  expect((await waited).state).toBe("cancelled");
}, 600_000);
