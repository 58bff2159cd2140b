import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { hostedRepo, logInWithGh, newGitHub } from "../support/github/server.ts";
import { TOKEN } from "../support/github/stand-in.ts";
import { newRig } from "../work/rig.ts";

test("omh watch adds, lists, disables and enables, and says why it will not", async () => {
  const { world, repo } = await hostedRepo();
  const refusal = async (...words: string[]) => (await world.omh(["watch", ...words])).stderr;
  const listed = async () => (await world.json(["watch", "list"])).repositories;
  await world.ok(["watch", "add", "acme/app", "--dry-run"]);
  expect(existsSync(world.home)).toBe(false);
  expect(await refusal("add", "app")).toContain("owner/repo");
  expect(await refusal("add", "acme/gone")).toContain("404");
  expect(await refusal("enable", "acme/app")).toContain("omh watch add acme/app");

  await world.ok(["watch", "add", "Acme/App"]);
  await world.ok(["watch", "disable", "acme/app"]);
  expect(await listed()).toMatchObject([{ name: "acme/app", enabled: false }]);
  repo.roles["omh-bot"] = "triage";
  expect(await refusal("enable", "acme/app")).toContain("may only read");
  repo.roles["omh-bot"] = "write";
  await world.ok(["watch", "enable", "acme/app"], { cwd: world.dir });
  expect(await listed()).toMatchObject([{ checkout: world.repo, enabled: true, auto_merge: false }]);

  world.git(["remote", "set-url", "origin", "git@github.example:acme/other.git"]);
  expect(await refusal("add", "acme/app")).toContain("is not a clone of acme/app");
});

test("omh s push --pr opens one pull request, and then updates it", async () => {
  const [rig, hub] = [newRig(), await newGitHub()];
  const { world } = rig;
  Object.assign(world.env, hub.env);
  const hosted = hub.addRepo("acme/app", world.repo);
  await rig.start();
  rig.agent("echo 1 >a; save $'Add a\\n\\nAsk @olive why.'");
  await rig.keep();

  expect((await world.omh(["s", "push", "main", "--pr"])).stderr).toContain("needs a branch of its own");
  const denied = await world.omh(["s", "push", "fix", "--pr"], {
    env: { GH_ENTERPRISE_TOKEN: "another-made-up-one" },
  });
  expect(denied.stderr).toContain("refused the token from GH_ENTERPRISE_TOKEN");
  const asked = hub.requests.length;
  const push = async (env = {}) => (await world.omh(["s", "push", "fix", "--pr"], { env })).stderr;
  expect(await push({ GH_ENTERPRISE_TOKEN: "", GH_TOKEN: TOKEN })).toContain("GH_TOKEN is for another host");
  world.git(["remote", "add", "upstream", "https://other.invalid/acme/app.git"]);
  expect(await push()).toContain("the remote is on other.invalid");
  world.git(["remote", "remove", "upstream"]);
  expect(hub.requests).toHaveLength(asked);
  await world.ok(["s", "push", "fix", "--pr", "--dry-run"]);
  expect(hosted.tip("fix")).toBeUndefined();

  expect(await world.ok(["s", "push", "fix", "--pr"])).toContain("Opened pull request 1: https://");
  rig.agent("echo 2 >a; save Again");
  const { tip } = await rig.keep();
  expect(await world.json(["s", "push", "--pr"])).toMatchObject({ pull: { number: 1, created: false } });
  expect(hosted.pulls).toMatchObject([
    { title: "Add a", body: "Ask @\u200bolive why.", base: "main", sha: tip },
  ]);
});

test("with no variable, a pull request is opened on the remote's host, with gh's login for it", async () => {
  const [rig, hub] = [newRig(), await newGitHub()];
  const { world } = rig;
  const hosted = hub.addRepo("acme/app", world.repo);
  world.git(["remote", "set-url", "origin", new URL("/acme/app.git", hub.url).href]);
  world.git(["remote", "set-url", "--push", "origin", hosted.gitDir]);
  await logInWithGh(world, { "127.0.0.1": TOKEN });
  await rig.start();
  rig.agent("echo 1 >a; save Add");
  await rig.keep();
  const env = { GH_TOKEN: "made-up-for-github.com", GH_ENTERPRISE_TOKEN: "made-up-for-another" };
  expect(await world.ok(["s", "push", "fix", "--pr"], { env })).toContain("Opened pull request 1");
  world.git(["remote", "add", "upstream", new URL("/acme/app.git", (await newGitHub()).url).href]);
  expect((await world.omh(["s", "push", "--pr"])).stderr).toContain(
    "origin and upstream are on different hosts",
  );
});
