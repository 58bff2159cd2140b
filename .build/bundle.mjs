// Builds dist/: the bin, the Ink screens, and the programs that run inside containers.
import { createHash } from "node:crypto";
import { chmodSync, cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import {
  APART,
  bundlesApart,
  commandRegistry,
  lazyDockerode,
  lazyStringWidth,
  lazyYaml,
  screensApart,
  unusedParts,
  withoutGeneratedApis,
} from "./plugins.mjs";

const common = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  minify: true,
  // Native, so it is the one package that is installed rather than bundled.
  external: ["libsql"],
  logLevel: "warning",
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

rmSync("dist", { recursive: true, force: true });

await Promise.all([
  build({ ...cjs, entryPoints: ["src/cli/bin.ts"], outfile: "dist/omh.cjs" }),
  build({
    ...cjs,
    // src/cli/bin.ts calls each bundle as a function.
    banner: { js: "(function(module,exports,require,__dirname,importModule){" },
    footer: { js: "})" },
    entryPoints: { main: "src/cli/main.ts", ...APART },
    outdir: "dist",
    entryNames: "[name].bundle",
    supported: { "dynamic-import": false },
    plugins: [
      commandRegistry,
      screensApart,
      unusedParts,
      lazyDockerode,
      lazyStringWidth,
      lazyYaml,
      bundlesApart,
    ],
  }),
  build({
    ...esm,
    entryPoints: ["src/ui/screens/*.tsx"],
    outdir: "dist/screens",
    splitting: true,
    plugins: [unusedParts, lazyDockerode],
  }),
  build({
    ...cjs,
    entryPoints: ["src/jobs/kubernetes/client.ts"],
    outfile: "dist/kubernetes.cjs",
    alias: { "whatwg-url": "node:url" },
    plugins: [withoutGeneratedApis],
  }),
  build({
    ...cjs,
    entryPoints: ["src/cli/port-keeper.ts", "src/cli/pack-history.ts"],
    outdir: "dist",
    outExtension: { ".js": ".cjs" },
    plugins: [unusedParts, lazyDockerode],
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

chmodSync("dist/omh.cjs", 0o755);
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
