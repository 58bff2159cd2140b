import { randomBytes } from "node:crypto";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { withReader } from "../../src/git/object-reader.ts";
import { PackWriter } from "../../src/git/pack.ts";
import { usersRepo } from "../../src/git/run.ts";
import { Tree } from "../../src/git/tree.ts";
import { readLog } from "../../src/session/work/log.ts";
import { newRig } from "./rig.ts";

test("git reads back every version of a wide folder that omh stores as deltas", async () => {
  const rig = await newRig({ a: "a\n", b: "b\n" }).start();
  const place = usersRepo(rig.session.repo);
  const entries = [
    undefined,
    ...["a", "b"].map((name) => `100644 ${rig.user(`git rev-parse HEAD:${name}`)}`),
  ];
  const edit = fc.record({
    path: fc.nat(150).map((number) => `d/${"long".repeat(number % 50)}${number}`),
    after: fc.constantFrom(...entries),
  });
  const versions = fc.sample(fc.array(edit, { minLength: 1, maxLength: 8 }), { seed: 1, numRuns: 120 });
  const pack = new PackWriter(rig.user("git rev-parse HEAD"));
  const files = new Map(["a", "b"].map((path, at) => [path, entries[at + 1]]));
  const written: { id: string; listing: string[] }[] = [];
  await withReader(place, async (reader) => {
    let tree = await Tree.ofCommit(reader, "HEAD");
    for (const edits of versions) {
      tree = await tree.with(edits);
      for (const { path, after } of edits) files.set(path, after);
      const listing = [...files].flatMap(([path, entry]) => (entry ? `${path} ${entry}` : [])).sort();
      written.push({ id: tree.write(pack), listing });
    }
  });
  await pack.flush(place);
  const list = "git ls-tree -r --format='%(path) %(objectmode) %(objectname)'";
  const stored = rig.user(
    `git fsck --strict --no-dangling; for id in ${written.map(({ id }) => id).join(" ")}; do ${list} $id; echo; done`,
  );
  expect(stored.split("\n\n").map((text) => text.split("\n").sort())).toEqual(
    written.map(({ listing }) => listing),
  );
});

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
