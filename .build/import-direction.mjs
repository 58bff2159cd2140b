// The lint rule that keeps imports pointing one way: a folder may import only those after it, and no files form a cycle.
import { relative, sep } from "node:path";
import { importsOf, sourcesIn } from "./imports.mjs";

/** A subfolder or file that is listed has a rank of its own, so that one concept can keep all of its code in one folder. */
const LAYERS = `
  cli library ui daemon operations pulls cleanup jobs demo doctor init overview access
  graph memory accounts/login work
  session/launch session/project work/capture session
  access/ports/declared.ts access/ports/records.ts cleanup/reaper-clock.ts memory/launch accounts/keeper
  sandbox gateway sandbox/plan graph/plan toolchain accounts harness profile
  workspace secrets git engine github
  guest graph/page graph/guest accounts/guest gateway/guest harness/guest
  sandbox/protocol guest/pod/places.ts memory/store secrets/masking host home core
`.match(/\S+/g);

/** Packages that one folder wraps for everybody else. */
const WRAPPED = [
  [/^dockerode$/, ["engine"]],
  [/^@octokit\//, ["github"]],
  [/^commander$/, ["cli"]],
  [/^(ink|react)$/, ["ui"]],
];

const root = process.argv[2] ?? "src";
const imports = new Map(sourcesIn(root).map((file) => [file, importsOf(file)]));

function layerOf(file) {
  const names = relative(root, file).split(sep);
  const longestFirst = names.map((_, at) => names.slice(0, names.length - at).join("/"));
  return longestFirst.find((path) => LAYERS.includes(path)) ?? names[0];
}

function fault(layer, { specifier, file }) {
  if (!file) {
    const owners = WRAPPED.find(([pattern]) => pattern.test(specifier))?.[1];
    return owners && !owners.includes(layer)
      ? `only ${owners.join(", ")}/ may import ${specifier}`
      : undefined;
  }
  const target = layerOf(file);
  return LAYERS.indexOf(target) < LAYERS.indexOf(layer) ? `${layer}/ may not import ${target}/` : undefined;
}

function report(file, message) {
  console.error(`${file}: ${message}`);
  process.exitCode = 1;
}

const visited = new Set();

/** Types count too: a file that names another's types cannot be read without it. */
function findCycles(file, path) {
  if (path.includes(file))
    return report(file, `it imports itself through ${path.slice(path.indexOf(file) + 1).join(", ")}`);
  if (visited.has(file)) return;
  visited.add(file);
  for (const next of new Set(imports.get(file)?.flatMap((each) => each.file ?? [])))
    findCycles(next, [...path, file]);
}

for (const [file, imported] of imports) {
  const layer = layerOf(file);
  const faults = LAYERS.includes(layer)
    ? imported.flatMap((each) => fault(layer, each) ?? [])
    : ["its folder has no place in the import order"];
  for (const message of faults) report(file, message);
  findCycles(file, []);
}
