// dist/index.cjs, which `import ... from "omh"` loads. The code is in the bundle that the command line runs.
import { loadBundle } from "../core/load-bundle.ts";

const main = loadBundle("main.bundle.js") as { loadLibrary(): typeof import("./omh.ts") };

export const { createOmh, OmhError } = main.loadLibrary();
