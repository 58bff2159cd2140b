import { readdirSync } from "node:fs";
import { basename, resolve } from "node:path";

const namesIn = (folder) => readdirSync(folder).map((file) => basename(file, ".ts"));

/** A file in cli/commands or cli/sessions is a command. See src/cli/registry.d.ts. */
export const commandRegistry = {
  name: "command-registry",
  setup(build) {
    const folders = { commands: "src/cli/commands", sessionVerbs: "src/cli/sessions" };
    const loaders = (folder) =>
      namesIn(folder).map(
        (name) => `"${name}": () => import(${JSON.stringify(resolve(folder, `${name}.ts`))})`,
      );
    build.onResolve({ filter: /^omh:/ }, ({ path }) => ({ path, namespace: "registry" }));
    build.onLoad({ filter: /./, namespace: "registry" }, ({ path }) => ({
      resolveDir: ".",
      contents: Object.entries(folders)
        .map(([name, folder]) =>
          path === "omh:names"
            ? `export const ${name} = ${JSON.stringify(namesIn(folder))};`
            : `export const ${name} = {${loaders(folder)}};`,
        )
        .join("\n"),
    }));
  },
};

/** Large parts that few commands use, by the name of their bundle. A launch should not have to read them. */
export const APART = {
  program: "./src/cli/program.ts",
  octokit: "./src/github/octokit.ts",
  certificates: "./src/guest/gateway/certificates.ts",
  "toml-patch": "@decimalturn/toml-patch",
  xterm: "@xterm/headless",
  tar: "tar-fs",
  yaml: "yaml",
};

export const bundlesApart = {
  name: "bundles-apart",
  setup(build) {
    build.onResolve(
      { filter: /(\/program\.ts|\/octokit\.ts|\/certificates\.ts|^[^.]+)$/ },
      ({ path, kind, resolveDir }) => {
        const isWanted = (part) =>
          part.startsWith(".") ? resolve(part) === resolve(resolveDir, path) : part === path;
        const name = kind !== "entry-point" && Object.keys(APART).find((key) => isWanted(APART[key]));
        return name ? { path: `${name}.bundle.js`, external: true } : undefined;
      },
    );
  },
};

/** Ink needs ES modules, which start slowly, so screens are bundled apart and loaded when shown. */
export const screensApart = {
  name: "screens-apart",
  setup(build) {
    build.onResolve({ filter: /\/screens\/[\w-]+\.tsx$/ }, ({ path, kind, importer }) =>
      kind === "dynamic-import"
        ? { path: `./screens/${basename(path, ".tsx")}.mjs`, namespace: "screen" }
        : { errors: [{ text: `${importer} must load ${path} with import()` }] },
    );
    // A module with a `then` stands for whatever that resolves to.
    build.onLoad({ filter: /./, namespace: "screen" }, ({ path }) => ({
      contents: `export const then = (...handlers) => importModule("${path}").then(...handlers);`,
    }));
  },
};

/** Optional parts of libraries that omh never reaches: BuildKit sessions, SSH engines, React's inspector. */
export const unusedParts = {
  name: "unused-parts",
  setup(build) {
    const stub = ({ path }) => ({ path, namespace: "unused" });
    build.onResolve({ filter: /^react-devtools-core$/ }, stub);
    build.onResolve({ filter: /^\.\/(ssh|session|buildkit)$/ }, (args) =>
      /docker-modem|dockerode/.test(args.importer) ? stub(args) : undefined,
    );
    build.onLoad({ filter: /./, namespace: "unused" }, () => ({ contents: "module.exports = {};" }));
  },
};

/** For a log that is off, the modem inspects every request in full. It also follows redirects, which engines never send. */
const PLAIN_MODEM = {
  debug: "module.exports = () => () => {};",
  util: "exports.inspect = () => {};",
  "./http": 'module.exports = { http: require("http"), get https() { return require("https"); } };',
};

/** dockerode loads TLS, zlib and tar at import. A launch uses none, and they would double its start-up. */
export const lazyDockerode = {
  name: "lazy-dockerode",
  setup(build) {
    const inClient = ({ importer, namespace }) =>
      namespace === "file" && /node_modules\/(docker-modem|dockerode)\//.test(importer);
    build.onResolve({ filter: /^(https|zlib|tar-fs|@balena\/dockerignore)$/ }, (args) =>
      inClient(args) ? { path: args.path, namespace: "lazy", pluginData: args.resolveDir } : undefined,
    );
    build.onResolve({ filter: /^readable-stream$/ }, (args) =>
      inClient(args) ? { path: "node:stream", external: true } : undefined,
    );
    build.onResolve({ filter: /^(debug|util|\.\/http)$/ }, (args) =>
      args.importer.endsWith("docker-modem/lib/modem.js")
        ? { path: args.path, namespace: "plain" }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: "plain" }, ({ path }) => ({ contents: PLAIN_MODEM[path] }));
    build.onLoad({ filter: /./, namespace: "lazy" }, ({ path, pluginData }) => ({
      resolveDir: pluginData,
      contents: `const real = () => require("${path}");
        module.exports = new Proxy(function () {}, {
          get: (_, key) => real()[key],
          apply: (_, self, args) => real().apply(self, args),
        });`,
    }));
  },
};

/** string-width takes 20 ms to load its Unicode tables, which plain ASCII does not need. */
export const lazyStringWidth = {
  name: "lazy-string-width",
  setup(build) {
    build.onResolve({ filter: /^string-width$/ }, ({ namespace, resolveDir }) =>
      namespace === "file" ? { path: resolveDir, namespace: "width" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "width" }, ({ path }) => ({
      resolveDir: path,
      contents: `export default (text, options) =>
        typeof text === "string" && /^[ -~]*$/.test(text) ? text.length : require("string-width").default(text, options);`,
    }));
  },
};

/** Few launches have YAML to read, so a static import of its parser waits for the first call. */
export const lazyYaml = {
  name: "lazy-yaml",
  setup(build) {
    build.onResolve({ filter: /^yaml$/ }, ({ kind, resolveDir }) =>
      kind === "import-statement" ? { path: resolveDir, namespace: "yaml" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "yaml" }, ({ path }) => ({
      resolveDir: path,
      contents: `export const parse = (...args) => require("yaml").parse(...args);`,
    }));
  },
};

/** The Kubernetes client's kubeconfig and watch import all of its generated code, to make API objects and to pass on a string. */
export const withoutGeneratedApis = {
  name: "without-generated-apis",
  setup(build) {
    build.onLoad({ filter: /client-node\/dist\/(gen\/index|serializer)\.js$/ }, () => ({
      contents: `export let createConfiguration, ServerConfiguration;
        export const ObjectSerializer = { serialize: (text) => text };`,
    }));
  },
};
