import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { enqueue } from "../../src/jobs/enqueue.ts";
import { namedRepos } from "../../src/jobs/store/repos.ts";
import { announceEvents } from "../../src/pulls/outbox/announce.ts";
import { sendOutbox } from "../../src/pulls/outbox/send.ts";
import { implement, newForum } from "./forum.ts";

test("agents, the watch, a task, a queued job and an unsent push follow a checkout that moves", async () => {
  const forum = await newForum();
  const { world, store, repo, hosted, watch } = forum;
  const request = { agent: "ada", repo, prompt: "Fix" };
  const tip = await implement(forum, enqueue(store, { action: "implement", ...request }).id);
  enqueue(store, { action: "ask", ...request });
  announceEvents(store);

  const cwd = `${world.repo}-moved`;
  renameSync(world.repo, cwd);
  await world.ok(["s"], { cwd });
  const json = (line: string) => world.json(line.split(" "), { cwd });
  const there = { root: cwd, key: repo.key };
  expect(await json("agent show rex")).toMatchObject({ repos: [there] });
  expect(await json("status")).toMatchObject({ unfinished: [{ repo: there }], tasks: [{ repo: there }] });
  await sendOutbox({ ...watch, repo: namedRepos(store)[0].repo }, "push");
  expect(hosted.pulls).toMatchObject([{ sha: tip }]);

  await json("watch disable acme/app");
  expect(await json("job show j2")).toMatchObject({ suggested_action: "omh watch enable acme/app" });
});
