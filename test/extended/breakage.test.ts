import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { removeResources } from "../../src/engine/resources.ts";
import { writeBashAdapter } from "../support/adapters.ts";
import { atSeededMoments, expectToSurviveKills, killDuring } from "../support/crashes.ts";
import { doctor } from "../support/doctor.ts";
import { ownEngine } from "../support/own-engine.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

// These need root: they mount a small disk and run a second engine.
const LONG = { timeout: 1_200_000 };

test("a hundred kills at seeded moments lose nothing", LONG, async () => {
  const { interrupt, kills } = atSeededMoments(2, 100);
  await expectToSurviveKills(26, interrupt);
  expect(new Set(kills).size).toBe(4);
  expect(kills.length).toBeGreaterThan(50);
});

test("after a kill during a build, the next launch builds", LONG, async () => {
  const world = newWorld();
  await world.sh("true");
  writeBashAdapter(world, "slow", `sleep 3; echo ${world.dir} > /built`);
  expect(await killDuring(world, ["slow", "-c", "true"], 2500)).toBe(true);
  expect(await world.ok(["slow", "-c", "cat /built"])).toBe(`${world.dir}\n`);
});

test("on a full disk commands say so, and once there is room everything is still there", LONG, async () => {
  const world = newWorld();
  mkdirSync(world.home);
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=32m", "tmpfs", world.home]);
  onTestFinished(async () => {
    await removeResources(await testEngine(), { "omh.home": world.home });
    execFileSync("umount", ["--lazy", world.home]);
  });
  await world.sh("echo one > one; git add .; git commit -qm One; echo two > two");
  const filler = join(world.home, "filler");
  expect(() => execFileSync("dd", ["if=/dev/zero", `of=${filler}`, "bs=4k"], { stdio: "ignore" })).toThrow();
  for (const args of [
    ["--new", "shell", "-c", "true"],
    ["s01", "commit", "--keep"],
  ]) {
    const { code, stderr } = await world.omh(args);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/no space left|disk is full/i)]);
  }
  rmSync(filler);
  const { row } = await doctor(world, "--platform");
  expect([row("disk")?.status, row("engine-disk")?.status]).toEqual(["fail", "pass"]);
  expect((await world.json(["s"])).sessions.map(({ id }) => id)).toEqual(["s01"]);
  await world.ok(["s01", "commit", "--keep"]);
  expect(world.git(["ls-tree", "--name-only", "omh/s01"])).toBe("README.md\none\ntwo");
  world.git(["fsck", "--strict"]);
});

test("an engine that restarts under a live session costs none of its work", LONG, async () => {
  const engine = await ownEngine();
  const world = newWorld();
  // No registry answers there, so the base image is made from packages.
  Object.assign(world.env, {
    DOCKER_HOST: engine.address.url,
    OMH_DEBIAN_IMAGE: "127.0.0.1:1/debian:trixie",
  });
  await world.ok(["repo", "disable", "codegraph"]);
  await world.ok(["setup", "--yes"]);
  const terminal = world.terminal([
    "shell",
    "-c",
    "echo 1 > a; git add .; git commit -qm A; echo 2 > b; echo working; sleep 600",
  ]);
  await terminal.waitFor("working");

  await engine.stop();
  expect(await terminal.exited).not.toBe(0);
  expect(await world.ok(["s"])).toContain("up?");
  await engine.start();
  expect(await world.ok(["s"])).toContain("stopped");
  expect(await world.sh("git log -1 --format=%s; cat b")).toBe("A\n2\n");
  await world.ok(["s", "commit", "--keep"]);
  await world.ok(["s", "rm"]);
  expect(world.git(["ls-tree", "--name-only", "omh/s01"])).toBe("README.md\na\nb");
});

test("omh's own engine leaves another engine's bridge as it is", LONG, () => {
  const script = `mount -t tmpfs none /run; mkdir -p /var/lib/omh-engine; mount -t tmpfs none /var/lib/omh-engine
    node -e 'require("net").createServer().listen("/var/run/docker.sock", () => process.exit())'
    ip link add docker0 type bridge; ip address add 172.30.0.1/16 dev docker0
    sh "$0" 0
    curl -s --unix-socket /run/omh-engine/docker.sock http://engine/_ping
    ip -brief address show docker0`;
  const apart = ["--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"];
  const said = execFileSync("unshare", [
    ...apart,
    "sh",
    "-ec",
    script,
    shipped("images/host/private-engine.sh"),
  ]);
  expect(`${said}`).toMatch(/^OKdocker0 .* 172\.30\.0\.1\/16/);
});
