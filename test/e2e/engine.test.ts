import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeBashAdapter } from "../support/adapters.ts";
import { engineRelay } from "../support/engine-relay.ts";
import { holdings } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

async function worldBehindRelay() {
  const world = newWorld();
  const relay = await engineRelay(join(world.dir, "engine.sock"));
  world.env.DOCKER_HOST = relay.url;
  return { world, relay };
}

const sandboxIds = async (home: string) =>
  (await holdings(home)).containers
    .filter(({ labels }) => labels["omh.kind"] === "sandbox")
    .map(({ id }) => id);

test("an engine that is down or silent is up?, and nothing is done on a guess", async () => {
  const { world, relay } = await worldBehindRelay();
  await world.sh("true");
  const before = await sandboxIds(world.home);
  relay.stop();

  const listed = await world.omh(["s"]);
  expect(listed.stdout).toMatch(/s01 +shell +up\?/);
  expect(listed.stderr).toMatch(/does not answer: connect ENOENT/);
  expect((await world.json(["s"])).sessions[0].state).toBe("unknown");
  for (const args of [["shell"], ["--new", "shell"]]) {
    expect(await world.refusal("engine_unreachable", args)).toContain("does not answer");
  }
  expect(await world.omh(["s", "down"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("could not be asked"),
  });

  await relay.start();
  await world.sh("true");
  relay.silent = true;
  const [hung, launch] = await Promise.all([world.omh(["s"]), world.omh(["shell"])]);
  expect(hung.stdout).toContain("up?");
  expect([hung.stderr, launch.stderr]).toEqual([0, 1].map(() => expect.stringContaining("said nothing")));

  relay.silent = false;
  relay.fail = (request) =>
    request.endsWith("/exec") ? "fork/exec: resource temporarily unavailable" : undefined;
  const unsure = await world.omh(["shell"]);
  expect(unsure.stderr).toMatch(
    /could not tell whether s01's sandbox is still usable.*fork\/exec.*omh s01 down/s,
  );
  expect(await sandboxIds(world.home)).toEqual(before);
});

test("setup is not ready while the engine lacks omh's home, has another folder there, or may not write it", async () => {
  const { world, relay } = await worldBehindRelay();
  expect(await world.ok(["setup"])).toContain("Ready");
  const elsewhere = (to: string) => (text: string) =>
    text.replace(/(?<="Source":")[^"]+/, (path) => to.padEnd(path.length, "/"));
  const readOnly = (text: string) => text.replace('"ReadOnly":false', '"ReadOnly": true');
  for (const rewrite of [elsewhere("/nonexistent"), elsewhere(world.repo), readOnly]) {
    relay.rewrite = rewrite;
    const { code, stdout, stderr } = await world.omh(["setup"]);
    expect([code, stdout]).toEqual([1, ""]);
    expect(stderr).toMatch(/a container cannot read and write.*Share that folder/s);
  }
  expect((await holdings(world.home)).containers).toEqual([]);
});

test("an engine that takes seconds to wake is waited for, where Docker Desktop may be", async () => {
  const { world, relay } = await worldBehindRelay();
  relay.awake = new Promise((resolve) => setTimeout(resolve, 6000));
  expect(await world.ok(["--dry-run", "setup"], { env: { WSL_DISTRO_NAME: "Ubuntu" } })).toContain(relay.url);
});

test("a launch that the engine refuses names the fix and leaves no half-made session", async () => {
  const { world, relay } = await worldBehindRelay();
  relay.fail = (request) =>
    /containers\/[^/]+\/start/.test(request) ? "mkdir: no space left on device" : undefined;
  const result = await world.omh(["shell", "-c", "true"]);
  expect(result.code).toBe(1);
  expect(result.stderr).toMatch(/no space left on device.*omh prune/s);
  expect((await world.json(["s"])).sessions).toEqual([]);
  expect(world.git(["worktree", "list"]).split("\n")).toHaveLength(1);
  expect(world.git(["branch", "--list", "omh/*"])).toBe("");
  expect((await holdings(world.home)).containers).toEqual([]);
});

test("every call goes to the engine of the current Docker context", async () => {
  const { world, relay } = await worldBehindRelay();
  delete world.env.DOCKER_HOST;
  const meta = `.docker/contexts/meta/${createHash("sha256").update("second").digest("hex")}/meta.json`;
  world.write(join(world.userHome, ".docker/config.json"), '{"currentContext":"second"}');
  world.write(join(world.userHome, meta), JSON.stringify({ Endpoints: { docker: { Host: relay.url } } }));
  await world.sh("true");
  expect(relay.requests.join("\n")).toMatch(/containers\/create.*\/start.*\/exec/s);
  relay.stop();
  expect((await world.omh(["setup", "--yes"])).stderr).toContain(
    "(the Docker context second) does not answer",
  );
});

test("two launches at once build once, and a failed build shows its log", async () => {
  const { world, relay } = await worldBehindRelay();
  const adapter = (install: string) => writeBashAdapter(world, "once", install);
  adapter("seq 100; echo the last words; exit 3");
  const failed = await world.refusal("image_failed", ["once", "-c", "true"]);
  expect(failed).toMatch(/building omh\/once:\w+ failed.*the last words/s);
  expect(readFileSync(/The whole log is (.+)/.exec(failed)![1], "utf8")).toContain("\n1\n2\n3\n");
  expect(existsSync(join(world.home, "worktrees"))).toBe(false);

  adapter(`echo ${world.dir} > /built`);
  relay.requests.length = 0;
  const launch = () => world.ok(["--new", "once", "-c", "cat /built"]);
  expect(await Promise.all([launch(), launch()])).toEqual([`${world.dir}\n`, `${world.dir}\n`]);
  expect(relay.requests.filter((request) => /build\?t=omh%2Fonce/.test(request))).toHaveLength(1);
});

test("an rm that cannot reach the engine takes the keys, and the next session replaces what stayed", async () => {
  const { world, relay } = await worldBehindRelay();
  await world.sh("touch /tmp/earlier");
  relay.stop();
  await world.ok(["s01", "rm", "--yes"]);
  const files = readdirSync(join(world.home, "gateway"), { recursive: true });
  expect(files.filter((file) => `${file}`.includes("s01"))).toEqual([]);
  await relay.start();
  expect(await world.sh("echo $OMH_SESSION; test ! -e /tmp/earlier")).toBe("s01\n");
});

test("a sandbox that dies as it starts is quoted, and leaves no session", async () => {
  const world = newWorld();
  const guest = join(world.home, "guest", readFileSync("dist/guest.id", "utf8"));
  world.write(join(guest, "enter"), "#!/bin/sh\nexec sleep 60\n", 0o755);
  world.write(join(guest, "boot"), "#!/bin/sh\necho cannot boot; exit 3\n", 0o755);
  const said = await world.refusal("sandbox_stopped", ["shell", "-c", "true"]);
  expect(said).toMatch(/s01's sandbox has stopped, with status 3.*cannot boot/s);
  expect((await world.json(["s"])).sessions).toEqual([]);
});
