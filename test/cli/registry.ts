import { basename } from "node:path";

// What the build gives src as "omh:commands". See src/cli/registry.d.ts.
const byName = (files: object) =>
  Object.fromEntries(Object.entries(files).map(([path, load]) => [basename(path, ".ts"), load]));

export const commands = byName(import.meta.glob("../../src/cli/commands/*.ts"));
export const sessionVerbs = byName(import.meta.glob("../../src/cli/sessions/*.ts"));
