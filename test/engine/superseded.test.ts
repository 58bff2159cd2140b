import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { silentReporter } from "../../src/core/reporter.ts";
import { createContainer, removeContainer } from "../../src/engine/containers.ts";
import { ensureImage } from "../../src/engine/images/ensure.ts";
import { listImages, removeImage } from "../../src/engine/images/store.ts";
import { BASE_LAYER } from "../../src/sandbox/plan/layers.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

test("a build removes the image that it replaces, but not another checkout's, :latest or one in use", async () => {
  vi.stubEnv("OMH_HOME", newWorld().home);
  const engine = await testEngine();
  const name = `sweep-${randomBytes(4).toString("hex")}`;
  const notices: string[] = [];
  const reporter = { ...silentReporter, notice: (text: string) => void notices.push(text) };
  const build = async (repo: string, recipe: string) => {
    const layer = {
      name,
      kind: "toolchain",
      context: "harness",
      labels: { "omh.repo": repo, "omh.test": name },
    };
    const layers = [
      BASE_LAYER,
      { ...layer, args: { BIN: "bash" }, files: { "install.sh": `echo ${recipe}` } },
    ];
    return (await ensureImage(engine, { root: { kind: "debian" }, layers }, { reporter })).tag;
  };
  const tags = async () =>
    (await listImages(engine, { "omh.test": name })).flatMap((image) => image.tags).sort();
  onTestFinished(async () => {
    await removeContainer(engine, name);
    for (const tag of await tags()) await removeImage(engine, tag);
  });

  const [other, used] = await Promise.all([build("other", "one"), build("this", "one")]);
  const user = { uid: 0, gid: 0 };
  await createContainer(engine, {
    name,
    image: used,
    command: ["true"],
    user,
    labels: {},
    env: {},
    mounts: [],
    network: "none",
  });
  const replaced = await build("this", "two");
  await engine.ask("tag", (client) => client.getImage(replaced).tag({ repo: `omh/${name}`, tag: "latest" }));
  const current = await build("this", "three");

  expect(await tags()).toEqual([other, used, current, `omh/${name}:latest`].sort());
  expect(notices).toEqual([`removed ${replaced}, which this build replaces`]);
});
