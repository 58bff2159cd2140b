import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

export const sourcesIn = (root) =>
  readdirSync(root, { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => join(root, name));

/** What a file imports: `specifier` as it is written, and `file` for one that is not a package. */
export function importsOf(importer) {
  const matches = readFileSync(importer, "utf8").matchAll(/(?:\bfrom |\bimport\(?\s*)"([^"]+)"/g);
  return [...matches].map(([, specifier]) => ({
    specifier,
    file: /^\..*\.tsx?$/.test(specifier) ? join(dirname(importer), specifier) : undefined,
  }));
}
