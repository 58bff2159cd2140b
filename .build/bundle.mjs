// Builds dist/: the bin, its libraries, and the programs that run inside containers.
import { createHash } from "node:crypto";
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { commandRegistry } from "./command-registry.mjs";
import { builtinsRequired, entryFor, inkEntry, LIBRARIES, librariesApart } from "./libraries.mjs";
import { patching } from "./patches.mjs";

const patches = patching();

const common = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  minify: true,
  // Native, so it is the one package that is installed rather than bundled.
  external: ["libsql"],
  logLevel: "warning",
  plugins: [patches.plugin],
  alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  define: { "process.env.NODE_ENV": '"production"' },
};

const cjs = { ...common, format: "cjs", define: { ...common.define, "import.meta.dirname": "__dirname" } };

const esm = {
  ...common,
  format: "esm",
  outExtension: { ".js": ".mjs" },
  banner: {
    js: 'import{createRequire as __requireFrom}from"node:module";const require=__requireFrom(import.meta.url);',
  },
};

/** src/cli/bin.ts calls each of these as a function. */
const cached = {
  ...cjs,
  banner: { js: "(function(module,exports,require,__dirname){" },
  footer: { js: "})" },
  supported: { "dynamic-import": false },
};

rmSync("dist", { recursive: true, force: true });

await Promise.all([
  build({ ...cjs, entryPoints: ["src/cli/bin.ts"], outfile: "dist/omh.cjs" }),
  build({ ...cjs, entryPoints: ["src/library/index.ts"], outfile: "dist/index.cjs" }),
  build({
    ...cached,
    entryPoints: ["src/cli/bundle.ts"],
    outfile: "dist/main.bundle.js",
    plugins: [commandRegistry, patches.plugin, librariesApart],
  }),
  ...Object.entries(LIBRARIES).map(([name, packages]) =>
    build({ ...cached, stdin: entryFor(packages), outfile: `dist/${name}.bundle.js` }),
  ),
  build({
    ...common,
    // Ink awaits its layout engine as it loads. As the body of an async function, it can still run from bytecode.
    format: "esm",
    banner: { js: '(function(module,exports,require){"use strict";exports.loaded=(async(packages)=>{' },
    footer: { js: ";return packages})({})})" },
    stdin: inkEntry,
    outfile: "dist/ink.bundle.js",
    plugins: [patches.plugin, builtinsRequired],
    // With `fetch`, the layout engine would load Node's HTTP client only to read its own code from a data URL.
    define: { ...common.define, fetch: "undefined", "import.meta.url": '""' },
  }),
  build({
    ...cjs,
    entryPoints: ["src/jobs/kubernetes/client.ts"],
    outfile: "dist/kubernetes.cjs",
    alias: { "whatwg-url": "node:url" },
  }),
  build({
    ...cjs,
    entryPoints: ["src/cli/port-keeper.ts", "src/cli/pack-history.ts"],
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
  }),
  build({ ...esm, entryPoints: ["src/guest/programs/*.ts"], outdir: "dist/guest" }),
  build({
    ...common,
    platform: "browser",
    target: "es2022",
    format: "esm",
    entryPoints: ["page.ts", "page.css", "index.html"].map((file) => `src/graph/page/${file}`),
    loader: { ".html": "copy" },
    outdir: "dist/graph",
  }),
]);

patches.requireAllApplied();

// esbuild leaves regular expressions as they are written, and one wide character triples the time to read the bundle.
const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
writeFileSync(
  "dist/main.bundle.js",
  readFileSync("dist/main.bundle.js", "utf8").replace(/[\u0080-\uffff]/g, escaped),
);

chmodSync("dist/omh.cjs", 0o755);
cpSync("src/library/types.ts", "dist/index.d.cts");
cpSync("images/guest", "dist/guest", { recursive: true });

// Running sandboxes keep the copy that they started with, so each build's copy gets its own name.
const digest = createHash("sha256");
for (const folder of ["dist/guest", "images"]) {
  for (const file of readdirSync(folder, { recursive: true }).sort()) {
    const path = join(folder, file);
    if (statSync(path).isFile()) digest.update(file).update(readFileSync(path));
  }
}
writeFileSync("dist/guest.id", digest.digest("hex").slice(0, 12));
