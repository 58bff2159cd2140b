import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { silentReporter } from "../../src/core/reporter.ts";
import type { Mount } from "../../src/core/sandbox.ts";
import type { Check } from "../../src/doctor/check.ts";
import { withProbeContainer } from "../../src/doctor/container.ts";
import { remountChecks, type WithMounts } from "../../src/doctor/platform/remount.ts";
import { runInTurn } from "../../src/doctor/platform/run.ts";
import { layOutShare, shareProbes } from "../../src/doctor/platform/share.ts";
import { ensureImage } from "../../src/engine/images/ensure.ts";
import { doctor } from "../support/doctor.ts";
import { engineRelay } from "../support/engine-relay.ts";
import { holdings, testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

const KEY = "sk-made-up-7c01f4be92d3";

test("a sound engine passes outside a repository, and nothing is left or named", async () => {
  const world = newWorld();
  const env = { ANTHROPIC_API_KEY: KEY };
  const { code, stdout, stderr } = await world.omh(["doctor", "--platform"], { cwd: world.dir, env });
  expect(code, stdout).toBe(0);
  for (const row of ["engine-disk", "nested-mounts", "stale-folders", "terminal", "host-loopback", "pause"])
    expect(stdout).toContain(`✓ ${row} `);
  expect(stdout).toMatch(/^engine +(Docker|Podman) \d/m);
  for (const word of [world.dir, KEY]) expect(stdout + stderr).not.toContain(word);
  expect(await holdings(world.home)).toMatchObject({ containers: [], volumes: [] });
  expect(readdirSync(join(world.home, "tmp"))).toEqual([]);
});

test("an engine's words and a broken setting are reported without the user's name or key", async () => {
  const world = newWorld();
  const relay = await engineRelay(join(world.dir, "engine.sock"));
  relay.fail = (request) =>
    request.includes("/containers/create")
      ? `mounts denied: ${world.home} of lovelace is not shared`
      : undefined;
  Object.assign(world.env, { DOCKER_HOST: relay.url, USER: "lovelace" });
  world.write(join(world.home, "settings.toml"), `[env]\nMINE = ${KEY}\n`);
  const { code, failed, row } = await doctor(world, "--platform");
  expect([code, Object.keys(failed)]).toEqual([1, ["settings", "engine-disk", "share"]]);
  expect(failed.share).toContain("mounts denied: $OMH_HOME of [user] is not shared");
  expect(JSON.stringify(failed)).not.toContain(KEY);
  expect(row("sandbox")!.status).toBe("skipped");

  relay.stop();
  expect(Object.keys((await doctor(world, "--platform")).failed)).toEqual(["settings", "engine"]);
});

test("a dry run writes nothing", async () => {
  const world = newWorld();
  expect((await doctor(world, "--platform", "--dry-run")).passed).toContain("engine");
  expect(existsSync(world.home)).toBe(false);
});

/** The real engine, whose mounts `distort` makes behave as a faulty share's do. */
async function faultyShare(distort: (mount: Mount & { source: string }) => Mount | []) {
  const folder = join(newWorld().dir, "share");
  const engine = await testEngine();
  const { tag: image } = await ensureImage(
    engine,
    { root: { kind: "debian" }, layers: [] },
    { reporter: silentReporter },
  );
  const withMounts: WithMounts = (mounts, work) =>
    withProbeContainer(engine, { image, mounts: mounts.flatMap(distort as never) }, silentReporter, work);
  const share = () =>
    withMounts(layOutShare(folder), (sh) => runInTurn(shareProbes({ folder, sh, patienceMs: 500 })));
  return { share, remount: () => remountChecks(folder, withMounts) };
}

const faultsIn = (checks: Check[]) =>
  checks.flatMap(({ name, status, detail }) =>
    name !== "share-speed" && (status === "fail" || detail.startsWith("warning")) ? name : [],
  );

test.each(["/work/.git", "/notes/local"])("a share that drops the mount at %s is found", async (dropped) => {
  const { share } = await faultyShare((mount) => (mount.target === dropped ? [] : mount));
  expect(faultsIn(await share())).toEqual(["nested-mounts"]);
});

test("a share that ignores read-only is found", async () => {
  const { share } = await faultyShare((mount) => ({ ...mount, readOnly: false }));
  expect(faultsIn(await share())).toEqual(["read-only", "nested-mounts"]);
});

test("a share that keeps serving what it first saw is found", async () => {
  const { share, remount } = await faultyShare((mount) => {
    const source = `${mount.source}.cached`;
    if (!existsSync(source)) cpSync(mount.source, source, { recursive: true });
    return { ...mount, source };
  });
  expect(faultsIn(await share())).toEqual(["share-writes", "share-changes", "share-links", "nested-mounts"]);
  expect(faultsIn(await remount())).toEqual(["stale-files", "stale-folders"]);
});
