// Changes to libraries as they are bundled. Each names what it replaces, and the build fails if any of them replaces
// nothing, as it would after an upgrade that has moved or renamed that.

const OWN_CODE = /^(?!.*node_modules).*\/src\//;

/** `from` matches the file that imports `module`. `contents` replaces the module there. */
const PATCHES = [
  // Optional parts that omh never reaches: SSH engines, dockerode's own BuildKit client, React's inspector.
  { from: /docker-modem\/lib\//, module: "./ssh", contents: "module.exports = {};" },
  { from: /dockerode\/lib\//, module: "./session", contents: "module.exports = {};" },
  { from: /dockerode\/lib\//, module: "./buildkit", contents: "module.exports = {};" },
  { from: /node_modules\/ink\//, module: "react-devtools-core", contents: "module.exports = {};" },

  // dockerode loads TLS, zlib and tar at import. A launch uses none, and they would double its start-up.
  ...["zlib", "tar-fs", "@balena/dockerignore"].map((module) => ({
    from: /dockerode\/lib\//,
    module,
    contents: lazily(module),
  })),
  {
    from: /docker-modem\/lib\//,
    module: "readable-stream",
    contents: 'module.exports = require("node:stream");',
  },

  // For a log that is off, the modem inspects every request in full. It also follows redirects, which engines never send.
  { from: /docker-modem\/lib\/modem\.js$/, module: "debug", contents: "module.exports = () => () => {};" },
  { from: /docker-modem\/lib\/modem\.js$/, module: "util", contents: "exports.inspect = () => {};" },
  {
    from: /docker-modem\/lib\/modem\.js$/,
    module: "./http",
    contents: 'module.exports = { http: require("http"), get https() { return require("https"); } };',
  },

  // string-width takes 20 ms to load its Unicode tables, which plain ASCII does not need.
  {
    from: OWN_CODE,
    module: "string-width",
    contents: `export default (text, options) =>
      typeof text === "string" && /^[ -~]*$/.test(text) ? text.length : require("string-width").default(text, options);`,
  },

  // The same goes for a screen's colours, lines and arrows, each of which Ink measures.
  {
    from: /node_modules\/(ink|widest-line|wrap-ansi|cli-truncate)\//,
    module: "string-width",
    contents: String.raw`export default (text, options) => {
      const plain = typeof text === "string" ? text.replace(/\x1b\[[\d;]*m/g, "") : "\0";
      return /^[ -~─·…↑↓←→▏│└›]*$/.test(plain) ? plain.length : require("string-width").default(text, options);
    };`,
  },

  // Ink works out the change of style for every cell of a frame. Joining cells of one style first gives the same text.
  {
    from: /node_modules\/ink\/build\/output\.js$/,
    module: "@alcalzone/ansi-tokenize",
    contents: `import { styledCharsToString as join } from "@alcalzone/ansi-tokenize";
      export { styledCharsFromTokens, tokenize } from "@alcalzone/ansi-tokenize";
      const isSame = (one, other) => one.length === other.length && one.every(({ code }, at) => code === other[at].code);
      export function styledCharsToString(cells) {
        const runs = [];
        for (const cell of cells) {
          const run = runs[runs.length - 1];
          if (run && isSame(run.styles, cell.styles)) run.value += cell.value;
          else runs.push({ ...cell });
        }
        return join(runs);
      }`,
  },

  // Few launches have YAML to read, so a static import of its parser waits for the first call.
  {
    from: OWN_CODE,
    module: "yaml",
    isStatic: true,
    contents: 'export const parse = (...args) => require("yaml").parse(...args);',
  },

  // The Kubernetes client's kubeconfig and watch import all of its generated code, to make API objects and to pass on a string.
  {
    from: /client-node\/dist\//,
    module: "./gen/index.js",
    contents: "export let createConfiguration, ServerConfiguration;",
  },
  {
    from: /client-node\/dist\//,
    module: "./serializer.js",
    contents: "export const ObjectSerializer = { serialize: (text) => text };",
  },
];

function lazily(module) {
  return `const real = () => require("${module}");
    module.exports = new Proxy(function () {}, {
      get: (_, key) => real()[key],
      apply: (_, self, args) => real().apply(self, args),
    });`;
}

/** One plugin for all of a build's bundles, and a check to make once they are done. */
export function patching(patches = PATCHES) {
  const unapplied = new Set(patches);
  const plugin = {
    name: "patches",
    setup(build) {
      build.onResolve({ filter: /./ }, ({ path, importer, namespace, resolveDir, kind }) => {
        const patch =
          namespace === "file" && patches.find(({ from, module }) => module === path && from.test(importer));
        if (!patch || (patch.isStatic && kind !== "import-statement")) return undefined;
        unapplied.delete(patch);
        return { path: `${patches.indexOf(patch)}`, namespace: "patch", pluginData: resolveDir };
      });
      build.onLoad({ filter: /./, namespace: "patch" }, ({ path, pluginData }) => ({
        resolveDir: pluginData,
        contents: patches[path].contents,
      }));
    },
  };
  const requireAllApplied = () => {
    const stale = [...unapplied].map(({ from, module }) => `${module} in ${from.source}`);
    if (stale.length > 0)
      throw new Error(`These patches in .build/patches.mjs no longer apply:\n${stale.join("\n")}`);
  };
  return { plugin, requireAllApplied };
}
