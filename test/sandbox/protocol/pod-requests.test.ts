import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { withContext } from "../../../src/core/context.ts";
import { shipped } from "../../../src/core/paths.ts";
import type { Mount } from "../../../src/core/sandbox.ts";
import { createContainer, inspectContainer, startContainer } from "../../../src/engine/containers.ts";
import { LABEL } from "../../../src/engine/labels.ts";
import { POD } from "../../../src/guest/pod/places.ts";
import { send } from "../../../src/jobs/kubernetes/send.ts";
import { call, containerGuest } from "../../../src/sandbox/call.ts";
import { testEngine } from "../../support/teardown.ts";
import { newWorld } from "../../support/world.ts";

test("the requests of pods work in a container with a pod's folders", async () => {
  const world = newWorld();
  await world.sh("true");
  const [engine, [{ container }]] = [await testEngine(), (await world.json(["s"])).sessions];
  const pod = join(world.dir, "pod");
  const folder = (target: string, source = target): Mount => {
    mkdirSync(join(pod, source), { recursive: true });
    return { kind: "bind", source: join(pod, source), target };
  };
  const listener = `TCP-LISTEN:${POD.gatewayPort},bind=127.0.0.1,fork`;
  const id = await createContainer(engine, {
    name: `${container}-pod`,
    image: (await inspectContainer(engine, container))!.imageId,
    command: ["socat", listener, "/dev/null"],
    user: engine.facts.rootless ? { uid: 0, gid: 0 } : { uid: process.getuid!(), gid: process.getgid!() },
    labels: { [LABEL.home]: world.home },
    env: {},
    network: "none",
    mounts: [
      ...["/omh/bin", "/omh/grants", "/omh/traffic", POD.files].map((target) => folder(target)),
      folder(POD.state, `${POD.files}/state`),
    ],
  });
  await startContainer(engine, id);
  const guest = containerGuest(engine, id);
  const inPod = (path: string) => readFileSync(join(pod, path), "utf8");
  const sending = (...args: Parameters<typeof send>) =>
    withContext({ cwd: world.repo, env: world.env, platform: process.platform }, () => send(...args));

  expect(await call(guest, "revokeGrant", { session: "s01" })).toBe("");
  const gatewayFiles = { pod: shipped("dist/guest/pod"), "roots.pem": join(world.repo, "README.md") };
  await sending(gatewayFiles, (input) => call(guest, "loadGateway", { grants: "/omh/grants" }, { input }));
  await call(guest, "giveGrant", { session: "s01" }, { input: "{}" });
  expect([inPod("/omh/grants/roots.pem"), inPod("/omh/grants/s01.json")]).toEqual(["hello\n", "{}"]);
  world.write(join(pod, "/omh/traffic/s01.json"), "requests");
  expect(await call(guest, "revokeGrant", { session: "s01" })).toBe("requests");

  const roots = [{ index: 1, target: `${POD.files}/1`, covered: [".git"] }];
  const mounts = { 0: shipped("dist/guest"), 1: world.repo };
  await sending(mounts, (input) => call(guest, "loadFiles", { programsIndex: 0, roots }, { input }));
  expect(await call(guest, "probeFence", { gateway: "127.0.0.1", isClosed: true })).toBe("fenced");
  await call(guest, "linkGateway", { address: "::1" });
  await call(guest, "finishLoading", {});
  expect([inPod(`${POD.files}/state/gateway`), inPod(`${POD.files}/loaded`)]).toEqual(["[::1] 3128\n", ""]);

  world.write(join(pod, "/omh/bin/courier.mjs"), readFileSync(shipped("dist/guest/courier.mjs")));
  world.write(join(pod, POD.files, "1/new.txt"), "written in the pod");
  const archive = await text((await call(guest, "packChanges", { bytes: 1 << 20, entries: 10 })).stdout);
  expect([archive.includes("written in the pod"), archive.includes("README.md")]).toEqual([true, false]);
});
