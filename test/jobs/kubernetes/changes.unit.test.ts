import { execFileSync } from "node:child_process";
import {
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { GUEST } from "../../../src/core/paths.ts";
import type { Mount } from "../../../src/core/sandbox.ts";
import { type Change, POD } from "../../../src/guest/pod/places.ts";
import { below, changesIn, surveyFolder } from "../../../src/guest/pod/survey.ts";
import { applyChanges } from "../../../src/jobs/kubernetes/apply.ts";
import { rootsOf, type Sent, surveyRoots } from "../../../src/jobs/kubernetes/roots.ts";

const sh = (cwd: string, script: string) =>
  execFileSync("bash", ["-ec", script], { cwd, encoding: "latin1" });
const LISTING =
  "find . -mindepth 1 -printf '%p %y %l %m\\n' | sort; find . -type f -print0 | sort -z | xargs -0 cat";

function places(target = "/work") {
  const dir = mkdtempSync(join(tmpdir(), "omh-test-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const [host, pod, dock, outside] = ["host", "pod", "dock", "outside"].map((name) => join(dir, name));
  for (const folder of [host, pod, dock, outside]) mkdirSync(folder);
  const mounts: Mount[] = [
    { kind: "bind", source: host, target },
    { kind: "bind", source: outside, target: "/work/placed", readOnly: true },
  ];
  const aside = join(dir, "aside");
  const apply = (changes: Partial<Change>[], sent: Sent = {}) => {
    writeFileSync(
      join(dock, POD.changes),
      JSON.stringify(changes.map((change) => ({ root: 0, kind: "file", ...change }))),
    );
    return applyChanges(dock, rootsOf(mounts), sent, aside);
  };
  /** Gives both sides the same files and lets each change its own. What it returns brings the pod's back. */
  const diverge = async (start: string, there: string, here = "") => {
    for (const folder of [host, pod]) sh(folder, start);
    const [sent, before] = [await surveyRoots(rootsOf(mounts)), surveyFolder(pod, new Set())];
    sh(pod, there);
    sh(host, here);
    const root = { index: 0, target: pod, covered: [] };
    const changes = changesIn(root, before, surveyFolder(pod, new Set()), new Set());
    for (const [number, { kind, path }] of changes.entries())
      if (kind === "file") copyFileSync(below(pod, path), join(dock, `${number}`));
    return () => apply(changes, sent);
  };
  return { host, pod, dock, outside, aside, apply, diverge };
}

test("the host's folder comes to match the pod's, however often the changes are applied", async () => {
  const { host, pod, diverge } = places();
  const fetch = await diverge(
    "mkdir -p a/b c; echo 1 | tee a/b/x c/y f g same; ln -s a l",
    String.raw`rm -r a c f l; echo 2 >a; ln -s / c; mkdir f l; echo 3 | tee f/z l/z $'f/\n'; chmod +x g`,
  );
  for (const _ of [1, 2]) {
    expect(fetch()).toEqual([]);
    expect(sh(host, LISTING)).toBe(sh(pod, LISTING));
  }
});

test("names need not be UTF-8", async () => {
  const { host, pod, diverge } = places();
  (await diverge("", String.raw`mkdir $'caf\351'; echo 3 >$'caf\351/\351'`))();
  expect(sh(host, LISTING)).toBe(sh(pod, LISTING));
});

test("what changed on the host meanwhile stays, or is set aside if the pod changed it too", async () => {
  const { host, aside, diverge } = places();
  const fetch = await diverge(
    "mkdir dropped flattened swapped other; echo old | tee both mine deleted alike removed {dropped,flattened,swapped}/x; echo you >other/x",
    "echo pod | tee both added removed {flattened,swapped}/x; echo one >alike; rm -r deleted dropped",
    "rm -r removed flattened swapped; mv other swapped; echo you | tee both mine deleted added dropped/new flattened; echo one >alike",
  );
  const contents = (folder: string) => sh(folder, "grep -r . | sort | xargs").trim();
  expect(fetch()).toHaveLength(6);
  expect(fetch()).toEqual([]);
  expect(contents(host)).toBe(
    "added:pod alike:one both:pod flattened/x:pod mine:you removed:pod swapped/x:pod",
  );
  expect(contents(join(aside, "work"))).toBe(
    "added:you both:you deleted:you dropped/new:you dropped/x:old flattened:you swapped/x:you",
  );
});

test("reading the session's commits here meanwhile, which links its objects, is no change to them", async () => {
  const { host, pod, diverge } = places(GUEST.sandboxRepo);
  const fetch = await diverge(
    "mkdir -p objects/ab objects/pack; echo 1 >objects/ab/cd; truncate -s 17M objects/pack/base.pack",
    "rm -r objects/ab; touch objects/pack/base.pack",
    "sleep 0.02; ln objects/ab/cd objects/pack/base.pack ../outside",
  );
  expect(fetch()).toEqual([]);
  expect(sh(host, "find . | sort")).toBe(sh(pod, "find . | sort"));
});

test.each([
  ...["../outside/x", "/x", "\u012e\u012e/outside/x", ".git", ".GIT/config", "placed/x"].map((path) => ({
    path,
  })),
  { path: "x", root: 1 },
])("a pod cannot write %j", (change) => {
  const { host, dock, outside, apply } = places();
  writeFileSync(join(dock, "0"), "planted");
  expect(() => apply([change])).toThrow("may not write");
  expect([...readdirSync(outside), ...readdirSync(host)]).toEqual([]);
});

test.each(["link", "caf\xe9"])(
  "nothing is written through the link %j, where it is or once it is set aside",
  (name) => {
    const { host, dock, outside, apply } = places();
    symlinkSync(outside, below(host, name));
    for (const number of ["0", "1"]) writeFileSync(join(dock, number), number);
    expect(apply([{ path: `${name}/x` }, { path: `${name}/x` }])).toEqual([`work/${name}`]);
    expect(readdirSync(outside)).toEqual([]);
  },
);
