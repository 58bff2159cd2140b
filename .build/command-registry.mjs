// A file in cli/commands or cli/sessions is a command. See src/cli/registry.d.ts.
import { readdirSync } from "node:fs";
import { basename, resolve } from "node:path";

const FOLDERS = { commands: "src/cli/commands", sessionVerbs: "src/cli/sessions" };

/** The source of `omh:names` or `omh:commands`. */
export function registrySource(module) {
  const exported = Object.entries(FOLDERS).map(([list, folder]) => {
    const names = readdirSync(folder).map((file) => basename(file, ".ts"));
    const loaders = names.map(
      (name) => `"${name}": () => import(${JSON.stringify(resolve(folder, `${name}.ts`))})`,
    );
    return `export const ${list} = ${module === "omh:names" ? JSON.stringify(names) : `{${loaders}}`};`;
  });
  return exported.join("\n");
}

export const commandRegistry = {
  name: "command-registry",
  setup(build) {
    build.onResolve({ filter: /^omh:/ }, ({ path }) => ({ path, namespace: "registry" }));
    build.onLoad({ filter: /./, namespace: "registry" }, ({ path }) => ({
      resolveDir: ".",
      contents: registrySource(path),
    }));
  },
};
