// courier mark ROOTS: notes how a pod's files stand once they are loaded.
// courier pack FOLDER BYTES FILES: lays out what has changed since, as links to the files and a list, for tar to follow.
import { lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { writeAtomic } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import { POD, type Root } from "../pod/places.ts";
import { below, changesIn, ignoredIn, surveyFolder } from "../pod/survey.ts";

type Baseline = (Root & { entries: [string, string][] })[];

const BASELINE = "baseline.json";

function mark(roots: Root[]): void {
  const baseline: Baseline = roots.map((root) => ({
    ...root,
    entries: [...surveyFolder(`${POD.files}/${root.index}`, new Set(root.covered))],
  }));
  writeAtomic(`${POD.files}/state/${BASELINE}`, JSON.stringify(baseline));
}

function pack(folder: string, mostBytes: number, mostFiles: number): void {
  const baseline: Baseline = JSON.parse(readFileSync(`${POD.state}/${BASELINE}`, "utf8"));
  const changes = baseline.flatMap((root) => {
    const skipped = new Set([...root.covered, ...(root.target === GUEST.work ? ignoredIn(root.target) : [])]);
    const before = new Map(root.entries);
    const found = changesIn(root, before, surveyFolder(root.target, skipped), skipped);
    // The host may or may not receive these, so they count as changed from now on, even if they are deleted.
    root.entries = [...new Map([...before, ...found.map(({ path }) => [path, "sent"] as const)])];
    return found.map((change) => ({ change, source: below(root.target, change.path) }));
  });
  const files = changes.filter(({ change }) => change.kind === "file");
  const bytes = files.reduce((sum, { source }) => sum + lstatSync(source).size, 0);
  if (bytes > mostBytes || files.length > mostFiles) process.exit(POD.tooLarge);
  writeAtomic(`${POD.state}/${BASELINE}`, JSON.stringify(baseline));
  mkdirSync(folder);
  for (const [number, { change, source }] of changes.entries()) {
    if (change.kind === "file") symlinkSync(source, `${folder}/${number}`);
  }
  writeFileSync(`${folder}/${POD.changes}`, JSON.stringify(changes.map(({ change }) => change)));
}

const [verb, argument = "", bytes, files] = process.argv.slice(2);
if (verb === "mark") mark(JSON.parse(argument));
else pack(argument, Number(bytes), Number(files));
