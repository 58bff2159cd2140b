import { randomBytes } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { readLog } from "../../src/work/log.ts";
import { newRig } from "./rig.ts";

test("a long history is read whole, and so is what joins folders that had settled", async () => {
  const rig = await newRig().start();
  const commits = (from: number, to: number) => `
    { echo "reset $(git symbolic-ref HEAD)"; echo "from $(git rev-parse HEAD)"; branch=$(git symbolic-ref HEAD)
      for n in $(seq ${from} ${to}); do
        printf 'commit %s\\ncommitter A <a@example.com> now\\ndata <<END\\n%s\\nEND\\n' $branch $n
        for file in $(seq 0 $((n % 2))); do printf 'M 100644 inline f%s\\ndata <<END\\n%s\\nEND\\n' $file $n; done
      done; } | git -c fastimport.unpackLimit=9999 fast-import --quiet --date-format=now
    git reset -q --hard`;
  rig.agent(commits(1, 280));
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
  onTestFinished(() => void vi.useRealTimers());
  await readLog(rig.session);
  vi.useRealTimers();
  rig.agent(commits(281, 300));
  expect((await readLog(rig.session)).commits.map(({ subject, files }) => [subject, files])).toEqual(
    Array.from({ length: 300 }, (_, at) => [`${at + 1}`, 1 + ((at + 1) % 2)]),
  );
});

test("a large file of random bytes lands whole, and a large plain one is still compressed", async () => {
  const rig = await newRig().start();
  rig.world.write(`${rig.session.worktree}/random`, randomBytes(2 << 20));
  const ids = rig.agent("seq 1500000 > plain; save large; git rev-parse HEAD:random HEAD:plain");
  await rig.keep();
  expect(rig.user("git fsck --strict --no-dangling; git rev-parse omh/s01:random omh/s01:plain")).toBe(ids);
  const sizes = rig.user(
    "echo omh/s01:plain | git cat-file --batch-check='%(objectsize) %(objectsize:disk)'",
  );
  const [size, onDisk] = sizes.split(" ").map(Number);
  expect(onDisk).toBeLessThan(size / 2);
});
