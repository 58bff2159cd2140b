// Builds the images that the tests share, so that on a new machine no test spends its own time limit on them.
import { World } from "./world.ts";

const harnesses = process.argv.length > 2 ? process.argv.slice(2) : ["shell", "claude", "codex", "opencode"];

await Promise.all(
  harnesses.map(async (harness) => {
    const world = new World();
    await world.ok(["init", harness]).finally(() => world.destroy());
  }),
);
