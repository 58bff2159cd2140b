import { join } from "node:path";
import { finished } from "node:stream/promises";
import { expect, test } from "vitest";
import { type Engine, probeEngine } from "../../src/engine/engine.ts";
import { presentImages } from "../../src/engine/images/ensure.ts";
import { BASE_LAYER } from "../../src/sandbox/plan/layers.ts";
import { doctor } from "../support/doctor.ts";
import { ownEngine } from "../support/own-engine.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

/** From the Debian release of omh's images, whatever this machine has. */
async function debiansRunsc(): Promise<string> {
  const world = newWorld();
  world.write(join(world.home, "settings.toml"), 'packages = ["runsc"]\nomh.codegraph = false\n');
  const { bytes, code, stderr } = await world.omh(["shell", "-c", "cat /usr/bin/runsc"]);
  expect(code, stderr).toBe(0);
  world.write(join(world.dir, "runsc"), bytes, 0o755);
  return join(world.dir, "runsc");
}

async function copyBaseImage(from: Engine, to: Engine): Promise<void> {
  for (const tag of await presentImages(from, { root: { kind: "debian" }, layers: [BASE_LAYER] })) {
    const archive = await from.ask("save", (client) => client.getImage(tag).get());
    await finished((await to.ask("load", (client) => client.loadImage(archive), 600_000)).resume());
  }
}

async function runtimesOf(engine: Engine): Promise<Record<string, string | undefined>> {
  return engine.ask("describe its containers", async (client) => {
    const found = await Promise.all(
      (await client.listContainers()).map(({ Id }) => client.getContainer(Id).inspect()),
    );
    return Object.fromEntries(
      found.map(({ Config, HostConfig }) => [Config.Labels["omh.kind"], HostConfig.Runtime]),
    );
  });
}

test("under gVisor a session has a kernel of its own, and all else works", {
  timeout: 1_200_000,
}, async () => {
  const path = await debiansRunsc();
  const runtimes = {
    runsc: { path, runtimeArgs: ["--network=none", "--host-uds=open"] },
    "no-sockets": { path, runtimeArgs: ["--network=none"] },
  };
  const { address } = await ownEngine({ runtimes });
  const engine = await probeEngine(address);
  await copyBaseImage(await testEngine(), engine);
  const world = newWorld();
  world.env.DOCKER_HOST = address.url;
  await world.ok(["config", "set", "omh.codegraph", "false"]);

  await world.ok(["config", "set", "sandbox_runtime", "no-sockets"]);
  const refused = await world.omh(["shell", "-c", "true"]);
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining("--host-uds=open")]);

  await world.ok(["config", "set", "sandbox_runtime", "runsc"]);
  expect(await world.sh("dmesg; echo 1 >a; git add a; git commit -qm A")).toContain("gVisor");
  expect(await runtimesOf(engine)).toEqual({ sandbox: "runsc", gateway: "runc" });
  await world.ok(["s", "commit", "--keep"]);
  expect(world.git(["log", "-1", "--format=%s", "omh/s01"])).toBe("A");
  await world.ok(["s", "rm"]);

  const { failed, passed } = await doctor(world, "--platform");
  expect(failed).toEqual({});
  expect(passed).toEqual(expect.arrayContaining(["network", "host-loopback", "terminal", "pause"]));
});
