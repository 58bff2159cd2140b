import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { connectEngine, rememberEngine } from "../../src/engine/discovery.ts";
import { Engine } from "../../src/engine/engine.ts";
import { checkout } from "../profile/fixture.ts";
import { engineRelay } from "../support/engine-relay.ts";
import { testEngine } from "../support/teardown.ts";

test("one checkout's runtime does not move the others to its engine", async () => {
  const { facts } = await testEngine();
  const { dir } = checkout().world;
  mkdirSync(join(dir, "podman"));
  const [docker, podman] = await Promise.all(
    ["docker.sock", "podman/podman.sock"].map((socket) => engineRelay(join(dir, socket))),
  );
  vi.stubEnv("XDG_RUNTIME_DIR", dir).stubEnv("DOCKER_HOST", "");
  rememberEngine(new Engine({ url: docker.url, source: "" }, facts), "auto");
  rememberEngine(await connectEngine("podman"), "podman");
  expect((await connectEngine("podman")).address.url).toBe(podman.url);
  expect((await connectEngine("auto")).address.url).toBe(docker.url);
});
