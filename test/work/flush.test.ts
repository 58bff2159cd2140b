import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test, vi } from "vitest";
import { writeAtomic } from "../../src/core/files.ts";
import { journalOf } from "../../src/workspace/sandbox-repo/journal.ts";
import { newRig } from "./rig.ts";

/** Each flush and rename that reaches the system, in order. */
const calls = vi.hoisted((): string[] => []);

vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  const paths = new Map<number, string>();
  return {
    ...fs,
    openSync(...args: Parameters<typeof fs.openSync>) {
      const descriptor = fs.openSync(...args);
      paths.set(descriptor, `${args[0]}`);
      return descriptor;
    },
    fsyncSync(descriptor: number) {
      calls.push(`flush ${paths.get(descriptor)}`);
      fs.fsyncSync(descriptor);
    },
    renameSync(from: string, to: string) {
      calls.push(`rename ${to}`);
      fs.renameSync(from, to);
    },
  };
});

vi.mock("node:fs/promises", async (original) => {
  const fs = await original<typeof import("node:fs/promises")>();
  const open: typeof fs.open = async (path, ...rest) => {
    const file = await fs.open(path, ...rest);
    const sync = file.sync.bind(file);
    file.sync = () => sync().then(() => void calls.push(`later ${path}`));
    return file;
  };
  return { ...fs, open };
});

const draftOf = (path: string) => `${path}.${process.pid}.tmp`;

test("a file is flushed before it takes its name, and then each folder that has changed", () => {
  const { dir } = newRig().world;
  const path = join(dir, "a/b/file");
  calls.length = 0;
  writeAtomic(path, "", 0o600, "now");
  const folders = [join(dir, "a/b"), join(dir, "a"), dir].map((folder) => `flush ${folder}`);
  expect(calls).toEqual([`flush ${draftOf(path)}`, `rename ${path}`, ...folders]);
});

test("a new session's records are flushed, and the launch waits for none", async () => {
  calls.length = 0;
  const { session, world } = await newRig().start();
  expect(calls.filter((call) => call.startsWith("flush"))).toEqual([]);
  const entry = join(world.home, "checkouts", `${session.repo.key}.json`);
  const wanted = [session.record, session.ledger, entry].map((path) => `later ${path}`);
  await expect.poll(() => calls).toEqual(expect.arrayContaining(wanted));
});

test("a landing flushes its objects, then the branch, then the ledger", async () => {
  const rig = await newRig().start();
  rig.agent("echo one > one; git add one; git commit -qm One");
  const trace = join(rig.world.dir, "trace");
  rig.world.write(
    join(rig.world.userHome, ".gitconfig"),
    `${readFileSync(join(rig.world.userHome, ".gitconfig"))}\n[trace2]\nnormalTarget = ${trace}\n`,
  );
  calls.length = 0;
  await rig.keep();
  const packs = join(rig.session.repo.commonDir, "objects/pack");
  const ofObjects = calls.filter((call) => call.includes(packs));
  const steps = ofObjects.map(
    (call) => `${call.split(" ")[0]} ${basename(call).replace(/^pack-\w+|\d+$/g, "")}`,
  );
  expect(steps).toEqual([
    "flush tmp_obj_omh",
    "rename .pack",
    "flush tmp_obj_omh",
    "rename .idx",
    "flush pack",
  ]);
  expect(readFileSync(trace, "utf8")).toMatch(/core\.fsync=objects,reference.* update-ref /);
  expect(calls.lastIndexOf(`flush ${draftOf(rig.session.ledger)}`)).toBeGreaterThan(
    calls.indexOf(`flush ${packs}`),
  );
});

test("a sync flushes its journal before it changes a ref", async () => {
  const rig = await newRig().start();
  rig.user("echo two > two; git add two; git commit -qm Two");
  calls.length = 0;
  await rig.sync();
  const ref = calls.findIndex((call) => /^rename .*\/s01$/.test(call));
  expect(calls.slice(0, ref)).toContain(`flush ${draftOf(journalOf(rig.session))}`);
  expect(calls[ref + 1]).toMatch(/^flush /);
});
