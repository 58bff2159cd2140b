import { expect, test } from "vitest";
import { atEachPoint, expectToSurviveKills } from "../support/crashes.ts";
import { newWorld } from "../support/world.ts";

test(
  "killed at each named point of a launch, a landing, a sync or a removal, omh loses nothing",
  { timeout: 600_000 },
  () => expectToSurviveKills(4, atEachPoint),
);

test("twenty commands at once on one checkout all succeed, and each commit lands once", async () => {
  const world = newWorld();
  await world.sh("for n in 1 2 3; do echo $n > f$n; git add .; git commit -qm Work$n; done");
  const commands = [
    ...Array(3).fill(["--new", "shell", "-c", "test -e README.md"]),
    ...Array(4).fill(["s01", "shell", "-c", "git status"]),
    ...Array(4).fill(["s01", "commit", "--keep"]),
    ...Array(3)
      .fill([["s"], ["s01", "diff"], ["s01", "log"]])
      .flat(),
  ];
  const results = await Promise.all(commands.map((args) => world.omh(args)));
  expect(results.filter(({ code }) => code !== 0)).toEqual([]);
  expect(world.git(["log", "--format=%s", "main..omh/s01"])).toBe("Work3\nWork2\nWork1");
  expect((await world.json(["s"])).sessions.map(({ id }) => id)).toEqual(["s01", "s02", "s03", "s04"]);
  world.git(["fsck", "--strict"]);
});
