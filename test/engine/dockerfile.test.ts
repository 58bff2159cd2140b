import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { pack } from "tar-fs";
import { expect, onTestFinished, test } from "vitest";
import { PROCESS_CONTEXT, withContext } from "../../src/core/context.ts";
import { silentReporter } from "../../src/core/reporter.ts";
import type { ImageRoot, Layer } from "../../src/core/sandbox.ts";
import { runBuild } from "../../src/engine/images/build.ts";
import { ensureImage } from "../../src/engine/images/ensure.ts";
import { defaultsToBuildKit } from "../../src/engine/images/layer-build.ts";
import { removeImage } from "../../src/engine/images/store.ts";
import { findRepo } from "../../src/git/repo.ts";
import { dockerfileRoot } from "../../src/toolchain/dockerfile.ts";
import { fixtureImage } from "../support/projects.ts";
import { privateRegistry } from "../support/registry.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld, type World } from "../support/world.ts";

/** Makes an image as this user, and returns it with each line of progress that was shown. */
async function make(w: World, root: ImageRoot, layers: Layer[] = []) {
  const engine = await testEngine();
  const steps: string[] = [];
  const reporter = { ...silentReporter, progress: (_title, work) => work((text) => steps.push(text)) };
  const image = await withContext({ ...PROCESS_CONTEXT, env: w.env }, () =>
    ensureImage(engine, { root, layers }, { reporter }),
  );
  onTestFinished(async () => void (await removeImage(engine, image.tag)));
  return { ...image, shown: steps.join("\n") };
}

function build(w: World, ...lines: string[]) {
  w.write("Dockerfile", `${lines.join("\n")}\nLABEL test=${randomUUID()}\n`);
  const place = { dockerfile: join(w.repo, "Dockerfile"), context: w.repo, args: {} };
  return make(w, dockerfileRoot(findRepo(w.repo), place).root);
}

test("a Dockerfile may mount and have heredocs, and its output is shown as it comes or fails", async () => {
  const word = randomUUID();
  const w = newWorld({ files: { "tools/word": `${word}\n` } });
  const from = `FROM ${await fixtureImage()}`;
  const mounts = "--mount=type=cache,target=/cache --mount=source=tools,target=/tools";
  expect((await build(w, from, `RUN ${mounts} cat /tools/word`)).shown).toMatch(
    new RegExp(`\\d/\\d.*: ${word}`),
  );

  // Docker 20.10 knows no heredocs.
  const { facts } = await testEngine();
  const script = `echo ${word} | tr -d -; exit 3`;
  const failing = facts.isPodman || defaultsToBuildKit(facts) ? `RUN <<END\n${script}\nEND` : `RUN ${script}`;
  await expect(build(w, from, failing)).rejects.toMatchObject({
    code: "image_failed",
    evidence: expect.stringContaining(word.replaceAll("-", "")),
  });
});

test("a pull and a build each send the login that Docker stored, and say how to store one", async () => {
  const w = newWorld();
  w.write(join(w.dir, "image/file"), randomUUID());
  const registry = await privateRegistry("ada:made-up", join(w.dir, "image"));
  const configure = (config: object) =>
    w.write(join(w.userHome, ".docker/config.json"), JSON.stringify(config));
  const pull = () => make(w, { kind: "image", reference: `${registry}/pulled:1` });
  const buildOn = () => build(w, `FROM ${registry}/parent:1`, "COPY README.md /");
  onTestFinished(async () => void (await removeImage(await testEngine(), `${registry}/parent:1`)));

  configure({ auths: { "other.example": { auth: btoa("ada:made-up") } } });
  await expect(pull()).rejects.toMatchObject({ remedy: expect.stringContaining(`docker login ${registry}`) });
  await expect(buildOn()).rejects.toMatchObject({ code: "image_failed" });

  w.write(
    join(w.dir, "bin/docker-credential-test"),
    `#!/bin/sh\necho '{"Username":"ada","Secret":"made-up"}'`,
    0o755,
  );
  w.env.PATH += `:${w.dir}/bin`;
  configure({ credHelpers: { [registry]: "test" } });
  expect((await buildOn()).isNew).toBe(true);
  configure({ auths: { [registry]: { auth: btoa("ada:made-up") } } });
  expect((await pull()).isNew).toBe(true);

  // One of omh's own layers never takes a missing parent from a registry.
  const engine = await testEngine();
  if (engine.facts.isPodman) return;
  w.write(join(w.dir, "layer/Dockerfile"), `FROM ${registry}/removed:1\n`);
  const layer = { tag: `omh/test:${randomUUID()}`, context: pack(join(w.dir, "layer")), options: {} };
  const building = withContext({ ...PROCESS_CONTEXT, env: w.env }, () =>
    runBuild(engine, { ...layer, withBuildKit: true, pullsNothing: true }, () => {}),
  );
  await expect(building).rejects.toMatchObject({ evidence: expect.stringContaining("removed meanwhile") });
});

test("a layer takes few steps, on a parent that is named by its id too", async () => {
  const w = newWorld();
  const labels = { "omh.test": `"a\\ ${randomUUID()}` };
  const layer = { name: "steps", kind: "test", context: "harness", args: { BIN: "sh" }, labels };
  const tag = await fixtureImage();
  const { id } = await ensureImage(
    await testEngine(),
    { root: { kind: "image", reference: tag }, layers: [] },
    { reporter: silentReporter },
  );
  for (const reference of [tag, id]) {
    const image = await make(w, { kind: "image", reference }, [
      { ...layer, files: { "install.sh": `: ${reference}` } },
    ]);
    expect(image.labels).toMatchObject(labels);
    // Podman counts each line, and commits once.
    if (!(await testEngine()).facts.isPodman)
      expect(Number(/\d\/(\d+)/.exec(image.shown)?.[1])).toBeLessThan(9);
  }
});
