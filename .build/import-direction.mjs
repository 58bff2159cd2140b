// The lint rule that keeps imports pointing one way: a folder may import only those after it.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";

const LAYERS = [
  ...["cli", "ui", "daemon", "pulls", "jobs", "demo", "doctor", "overview", "access", "cleanup", "session"],
  ...["network", "graph", "plan", "toolchain", "harness", "profile", "git", "engine", "github", "guest"],
  ...["memory", "masking", "core"],
];

/** Packages that one folder wraps for everybody else. */
const WRAPPED = [
  [/^dockerode$/, ["engine"]],
  [/^@octokit\//, ["github"]],
  [/^commander$/, ["cli"]],
  [/^(ink|react)$/, ["ui"]],
];

function fault(file, specifier) {
  const layer = file.split(sep)[0];
  if (!specifier.startsWith(".")) {
    const owners = WRAPPED.find(([pattern]) => pattern.test(specifier))?.[1];
    return owners && !owners.includes(layer)
      ? `only ${owners.join(", ")}/ may import ${specifier}`
      : undefined;
  }
  const target = join(dirname(file), specifier).split(sep)[0];
  return LAYERS.indexOf(target) < LAYERS.indexOf(layer) ? `${layer}/ may not import ${target}/` : undefined;
}

function faultsIn(root, file) {
  if (!LAYERS.includes(file.split(sep)[0])) return ["its folder has no place in the import order"];
  const imports = readFileSync(join(root, file), "utf8").matchAll(/(?:\bfrom |\bimport\(?\s*)"([^"]+)"/g);
  return [...imports].flatMap(([, specifier]) => fault(file, specifier) ?? []);
}

const root = process.argv[2] ?? "src";
for (const file of readdirSync(root, { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
  for (const message of faultsIn(root, file)) {
    console.error(`${join(root, file)}: ${message}`);
    process.exitCode = 1;
  }
}
