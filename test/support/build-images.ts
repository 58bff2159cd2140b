// Builds the images that the tests share, so that on a new machine no test spends its own time limit on them.
import { World } from "./world.ts";

await Promise.all(
  ["shell", "claude", "codex", "opencode"].map(async (harness) => {
    const world = new World();
    await world.ok(["init", harness]).finally(() => world.destroy());
  }),
);
