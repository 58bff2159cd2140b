import { existsSync, mkdirSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { collectLeftovers } from "../../src/cleanup/collector.ts";
import { leftoverFindings } from "../../src/cleanup/leftovers.ts";
import { identityOf } from "../../src/core/processes.ts";
import { checkout } from "../profile/fixture.ts";

test("a run that nobody asked for takes only the routine leftovers, and prune the rest", async () => {
  const routine = ["trash/1-x/file", "jobs/output/j1.log", "engine.json.99999999.tmp"];
  const [oldForPrune, newForPrune] = [
    ["logs/build.log"],
    [`trash/${Date.now()}-x/file`, "npm.json.99999999.tmp"],
  ];
  const all = [...routine, ...oldForPrune, ...newForPrune, "jobs/output/j2.log"];
  const { at } = checkout(Object.fromEntries(all.map((path) => [`~/${path}`, ""])));
  for (const path of [...routine, ...oldForPrune]) utimesSync(at(`~/${path}`), 1, 1);
  const left = () => all.filter((path) => existsSync(at(`~/${path}`)));

  await collectLeftovers();
  expect(left()).toEqual(all.slice(routine.length));
  for (const { remove } of await leftoverFindings(undefined)) await remove?.();
  expect(left()).toEqual(["jobs/output/j2.log"]);
});

test("prune leaves the lock of a process that lives, however long that has been silent", async () => {
  const { at } = checkout();
  const entries = [identityOf(process.pid), "99999999"].map((holder, n) => at(`~/locks/${n}.lock/${holder}`));
  for (const entry of entries) {
    mkdirSync(entry, { recursive: true });
    utimesSync(dirname(entry), 1, 1);
  }
  await (await leftoverFindings(undefined)).find(({ name }) => name === "1 lock")?.remove?.();
  expect(entries.map((entry) => existsSync(entry))).toEqual([true, false]);
});
