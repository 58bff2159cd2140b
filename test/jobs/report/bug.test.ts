import { expect, test } from "vitest";
import { JobFault } from "../../../src/jobs/faults.ts";
import { recordEvent } from "../../../src/jobs/store/events.ts";
import { newGitHub } from "../../support/github/server.ts";
import { newDesk } from "../desk.ts";

const TOKEN = `sk-ant-${"x".repeat(30)}`;

test("a report has the facts and no secret, output or prompt, and one fault is filed once", async () => {
  const { world, repo, store, queue, claim, fail } = await newDesk();
  const hub = await newGitHub();
  Object.assign(world.env, hub.env);
  const hosted = hub.addRepo("acme/app", world.repo);
  for (const status of [1, 1, 137]) {
    const id = queue({ prompt: "A private plan" });
    claim();
    recordEvent(store, { id, repo }, "warning", "raw output of a build");
    const message = `claude exited with ${status} in ${world.repo} for ${id}, @ada, with ${TOKEN}`;
    fail(id, new JobFault("failed", "harness_failed", message, { evidence: "raw output of the harness" }));
  }
  const report = (id: string, ...flags: string[]) => world.omh(["report", "bug", "--job", id, ...flags]);

  const { stdout } = await report("j1", "--preview");
  for (const text of [
    "Agent: `ada`",
    "Runtime: `claude`",
    "Action: `ask`",
    "exited with 1 in <checkout>",
    "job.failed",
  ])
    expect(stdout).toContain(text);
  for (const text of [TOKEN, "raw output", "private plan", world.dir, "@ada"])
    expect(stdout).not.toContain(text);

  expect((await report("j1", "--create", "--yes")).stderr).toContain("--to owner/repo");
  const create = ["--create", "--to", "acme/app"];
  expect(await report("j1", ...create)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("nothing was filed"),
  });
  await report("j1", ...create, "--yes", "--dry-run");
  expect(hosted.issues).toEqual([]);

  world.git(["remote", "set-url", "origin", "git@github.example:acme/app.git"]);
  expect((await report("j1", "--create", "--yes")).stderr).toContain("the remote is on github.example");
  world.env.GH_HOST = "github.example";
  const url = "https://github.example/acme/app/issues";
  expect((await report("j1", "--create", "--yes")).stdout).toBe(`created issue: ${url}/1\n`);
  expect((await report("j2", "--create", "--yes")).stdout).toBe(`existing issue: ${url}/1\n`);
  expect((await report("j3", "--create", "--yes")).stdout).toBe(`created issue: ${url}/2\n`);
  expect(JSON.stringify(hosted.issues[0].labels)).toMatch(/"bug".*"omh-dashboard-report"/);

  expect((await report(queue())).stderr).toContain("j4 is queued");
});
