import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { expect, onTestFinished, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { startModel } from "../../src/guest/model/server.ts";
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
