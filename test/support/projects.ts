import { onTestFinished } from "vitest";
import { silentReporter } from "../../src/core/reporter.ts";
import { ensureImage } from "../../src/engine/images/ensure.ts";
import { listImages, removeImage } from "../../src/engine/images/store.ts";
import { LABEL } from "../../src/engine/labels.ts";
import { findRepo } from "../../src/git/repo.ts";
import { BASE_LAYER } from "../../src/sandbox/plan/layers.ts";
import { testEngine } from "./teardown.ts";
import { World } from "./world.ts";

/** A world whose checkout builds images of its own. They go when the test ends, as do any in `alsoRemove`. */
export function projectWorld(
  files: Record<string, string>,
  alsoRemove: Record<string, string>[] = [],
): World {
  const world = new World({ files });
  const own = { [LABEL.repo]: findRepo(world.repo).key };
  onTestFinished(async () => {
    await world.destroy();
    const engine = await testEngine();
    for (const labels of [own, ...alsoRemove]) {
      for (const { tags } of await listImages(engine, labels)) {
        for (const tag of tags) await removeImage(engine, tag);
      }
    }
  });
  return world;
}

/** The tag of omh's base image, or of one made from it by a script. It stays, for the next run. */
export async function fixtureImage(name?: string, script = ""): Promise<string> {
  const extra = {
    name: `test-${name}`,
    kind: "test",
    context: "toolchain",
    args: { STEP: "bash -e fixture.sh" },
    hostPrograms: ["micromamba"],
  };
  const layers = [BASE_LAYER, ...(name ? [{ ...extra, files: { "fixture.sh": script } }] : [])];
  const recipe = { root: { kind: "debian" }, layers } as const;
  return (await ensureImage(await testEngine(), recipe, { reporter: silentReporter })).tag;
}
