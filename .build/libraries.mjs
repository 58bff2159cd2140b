// Large libraries are bundled apart, so that a command reads only those that it uses. All of omh's own code is in one
// bundle, so that each class and each module's state exists once in a process.
import { isBuiltin } from "node:module";
import { relative, resolve } from "node:path";

/** The packages of each bundle. Packages that share classes must be in the same one. */
export const LIBRARIES = {
  octokit: ["@octokit/core", "@octokit/plugin-paginate-rest", "@octokit/plugin-retry", "undici"],
  x509: ["reflect-metadata", "@peculiar/x509"],
  grpc: ["@grpc/grpc-js", "protobufjs"],
  chokidar: ["chokidar"],
  markdown: ["mdast-util-from-markdown"],
  "toml-patch": ["@decimalturn/toml-patch"],
  xterm: ["@xterm/headless"],
  tar: ["tar-fs"],
  yaml: ["yaml"],
};

const INK = ["ink", "react", "react/jsx-runtime"];

const literal = JSON.stringify;

/** For esbuild's `stdin`: an entry that exports each package under its name. */
export function entryFor(packages) {
  const line = (name) => `exports[${literal(name)}] = require(${literal(name)});`;
  return { contents: packages.map(line).join("\n"), resolveDir: "." };
}

/** Ink cannot be required, since it awaits. The bundle's banner declares `packages`. */
export const inkEntry = {
  contents: INK.map(
    (name, at) => `import * as _${at} from ${literal(name)}; packages[${literal(name)}] = _${at};`,
  ).join("\n"),
  resolveDir: ".",
};

/** For an ES module that becomes the body of a function, where no `import` may stay. */
export const builtinsRequired = {
  name: "builtins-required",
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, ({ path, kind }) =>
      isBuiltin(path) && kind !== "require-call" ? { path, namespace: "builtin" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `module.exports = require(${literal(path)});`,
    }));
  },
};

export const librariesApart = {
  name: "libraries-apart",
  setup(build) {
    const bundleOf = (name) => Object.keys(LIBRARIES).find((bundle) => LIBRARIES[bundle].includes(name));
    build.onResolve({ filter: /^[^./]/ }, ({ path }) => {
      if (path.endsWith(".bundle.js")) return { path, external: true };
      if (path === "ink:loaded" || INK.includes(path)) return { path, namespace: "ink" };
      return bundleOf(path) && { path, namespace: "library" };
    });
    build.onLoad({ filter: /./, namespace: "library" }, ({ path }) => ({
      contents: `module.exports = require("${bundleOf(path)}.bundle.js")[${literal(path)}];`,
    }));
    build.onLoad({ filter: /./, namespace: "ink" }, ({ path }) => ({
      contents:
        path === "ink:loaded"
          ? "exports.packages = undefined;"
          : `module.exports = require("ink:loaded").packages[${literal(path)}];`,
    }));

    // A screen is loaded with import(), which first loads Ink. A module with a `then` stands for what that resolves to.
    build.onResolve({ filter: /\.tsx$/ }, ({ path, kind, importer, namespace, resolveDir }) => {
      if (namespace === "screen" || importer.endsWith(".tsx")) return undefined;
      return kind === "dynamic-import"
        ? { path: relative(".", resolve(resolveDir, path)), namespace: "screen" }
        : { errors: [{ text: `${importer} must load ${path} with import()` }] };
    });
    build.onLoad({ filter: /./, namespace: "screen" }, ({ path }) => ({
      resolveDir: ".",
      contents: `export const then = (...handlers) => require("ink.bundle.js").loaded
        .then((packages) => {
          require("ink:loaded").packages = packages;
          return require(${literal(`./${path}`)});
        })
        .then(...handlers);`,
    }));
  },
};
