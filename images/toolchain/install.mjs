// Installs what tools.json and packages.txt list. Each tool gets a folder of its own under /opt/omh, and only
// its own programs go on the PATH, so that what it depends on hides none of the system's.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { basename, dirname } from "node:path";
import { nearest, newest, within } from "./releases.mjs";

const [ROOT, BIN, SYSTEM] = ["/opt/omh", "/opt/omh/bin", "/opt/omh/system"];
const read = (path) => (fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "");
const quiet = { npm_config_update_notifier: "false", npm_config_fund: "false" };
const env = { ...process.env, ...quiet, npm_config_cache: `${process.cwd()}/npm` };
/** As the agent will have it. */
const projectEnv = { ...env, PATH: [BIN, ...env.PATH.split(":").filter((dir) => dir !== SYSTEM)].join(":") };

const run = (program, args, options) => execFileSync(program, args, { env, stdio: "inherit", ...options });
const json = (program, args) => JSON.parse(run(program, args, { stdio: [0, "pipe", 2], maxBuffer: 1 << 28 }));
const apt = (packages) => packages.length > 0 && run("sh", ["apt.sh", ...packages]);
const has = (program) =>
  spawnSync("sh", ["-c", 'command -v "$0"', program], { env: projectEnv }).status === 0;

function versionOf(program) {
  const said = (flag) => spawnSync(program, [flag], { env: projectEnv, encoding: "utf8" }).stdout;
  return /\d+\.\d+\.\d+/.exec(said("--version") || said("version"))?.[0];
}

function condaSource([main, ...others]) {
  return {
    list: () => json("sh", ["conda.sh", "search", "--json", main]).result.pkgs.map(({ version }) => version),
    install(version, prefix) {
      run("sh", ["conda.sh", "create", "--yes", "--prefix", prefix, `${main}==${version}`, ...others]);
      return fs
        .readdirSync(`${prefix}/conda-meta`)
        .filter((name) => name.endsWith(".json"))
        .map((name) => JSON.parse(read(`${prefix}/conda-meta/${name}`)))
        .filter(({ name }) => [main, ...others].includes(name))
        .flatMap(({ files }) => files.filter((file) => dirname(file) === "bin"))
        .map((file) => basename(file));
    },
  };
}

function npmSource(name) {
  return {
    list: () => [json("npm", ["view", name, "versions", "--json"])].flat(),
    install(version, prefix) {
      run("npm", ["install", "--global", "--no-audit", "--prefix", prefix, `${name}@${version}`]);
      return fs.readdirSync(`${prefix}/bin`);
    },
  };
}

function obtain(tool) {
  const { name, conda, npm, bounds, prefer } = tool;
  const source = conda ? condaSource(conda) : npmSource(npm);
  const releases = [...new Set(source.list())];
  // An index that could not be read must not pass for one that lacks the version.
  if (releases.length === 0) throw new Error(`the registry listed no release of ${name}`);
  const version = newest(releases, prefer, bounds && within(bounds)) ?? nearest(releases, prefer, bounds);
  const prefix = `${ROOT}/${tool.key}`;
  fs.writeSync(1, `installing ${name} ${version}\n`);
  for (const program of source.install(version, prefix)) {
    fs.rmSync(`${BIN}/${program}`, { force: true });
    fs.symlinkSync(`${prefix}/bin/${program}`, `${BIN}/${program}`);
  }
  return version;
}

function provide(tool) {
  const { name, needs, version: declared, declaredIn, bounds } = tool;
  const isPresent = needs.length > 0 && needs.every(has);
  if (tool.conda || tool.npm) {
    const present = isPresent ? versionOf(needs[0]) : undefined;
    const version = present && (!bounds || within(bounds)(present)) ? present : obtain(tool);
    if (declared && !(bounds && within(bounds)(version))) {
      const unmet = `${declaredIn} asks for ${name} ${declared}, which cannot be had: the sandbox has ${version}\n`;
      fs.appendFileSync(`${ROOT}/unmet`, unmet);
    }
  }
  if (tool.install && !isPresent) run("bash", ["-ec", tool.install], { env: projectEnv });
  const missing = needs.filter((program) => !has(program));
  if (missing.length > 0) throw new Error(`it left no ${missing.join(", ")} on the PATH`);
}

/** A harness that npm installed would otherwise start on whichever Node the project pins. */
function pinToSystemNode() {
  const leave = ["npm", "npx", ...read(`${SYSTEM}/.their-programs`).split("\n")];
  for (const name of fs.readdirSync("/usr/local/bin").filter((name) => !leave.includes(name))) {
    const path = `/usr/local/bin/${name}`;
    if (!fs.statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
    const start = run("head", ["-c", "100", path], { stdio: "pipe", encoding: "latin1" });
    const [line, split] = /^#! ?\/usr\/bin\/env (-S )?node\b/.exec(start) ?? [];
    if (!line) continue;
    const pinned = Buffer.from(split ? "#!/usr/bin/env -S /usr/bin/node" : "#!/usr/bin/node");
    fs.writeFileSync(path, Buffer.concat([pinned, fs.readFileSync(path).subarray(line.length)]));
  }
}

/** Some releases of Node warn at every start that they follow the sandbox's proxy. images/guest/enter quiets them. */
function noteProxyWarning() {
  const proxied = { ...projectEnv, NODE_USE_ENV_PROXY: "1", HTTP_PROXY: "http://127.0.0.1:1" };
  const warns = spawnSync("node", ["-e", "0"], { env: proxied }).stderr?.includes("UNDICI-EHPA");
  const canBeQuieted = spawnSync("/usr/bin/node", ["--disable-warning=UNDICI-EHPA", "-e", "0"]).status === 0;
  if (warns && canBeQuieted) fs.writeFileSync(`${ROOT}/proxy-warns`, "");
}

function attempt(what, remedy, work) {
  try {
    work();
  } catch (error) {
    fs.writeSync(2, `omh could not install ${what}: ${error.message.split("\n")[0]}\n${remedy}\n`);
    process.exit(1);
  }
}

const tools = JSON.parse(read("tools.json"));
const packages = read("packages.txt").split("\n").filter(Boolean);
fs.mkdirSync(BIN, { recursive: true });
attempt("`packages`", "Check the names against the image's distribution.", () => apt(packages));
for (const tool of tools) {
  attempt(tool.key, `To do without it: omh repo set provision.${tool.key} false`, () => {
    apt(tool.packages);
    provide(tool);
  });
}
pinToSystemNode();
noteProxyWarning();
// Chromium's own sandbox needs privileges that this one withholds.
if (fs.existsSync("/etc/chromium.d")) {
  fs.writeFileSync("/etc/chromium.d/omh", 'export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"\n');
}
fs.rmSync(SYSTEM, { recursive: true, force: true });
