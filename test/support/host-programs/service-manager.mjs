// Stands in for systemctl and launchctl, as their manuals describe them. It really runs the service's program.
// Its first argument is the name that it was called by, and STAND_IN_STATE is a folder for what it remembers.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const [program, ...args] = process.argv.slice(2);
const folder = process.env.STAND_IN_STATE;
const file = join(folder, "state.json");
const state = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
appendFileSync(join(folder, "calls"), `${[program, ...args].join(" ")}\n`);
process.on("exit", () => writeFileSync(file, JSON.stringify(state)));

function fail(code, message) {
  console.error(message);
  process.exit(code);
}

function isRunning() {
  return state.pid && /^[^Z]/.test(`${spawnSync("ps", ["-o", "stat=", "-p", `${state.pid}`]).stdout}`);
}

function run({ command, variables }) {
  if (isRunning()) return;
  const child = spawn(command[0], command.slice(1), {
    cwd: "/",
    env: variables,
    detached: true,
    stdio: "ignore",
  });
  child.unref();
  state.pid = child.pid;
}

function readUnit(path) {
  const text = readFileSync(path, "utf8").replace(/%(.)/g, (_, letter) =>
    letter === "%" ? "%" : "SPECIFIER",
  );
  const words = (key) =>
    [...text.matchAll(new RegExp(`^${key}=(.*)`, "gm"))].flatMap(([, line]) =>
      line.match(/"(\\.|[^"\\])*"|\S+/g).map((word) => (word.startsWith('"') ? JSON.parse(word) : word)),
    );
  return {
    command: words("ExecStart").map((word) =>
      word.replace(/\$(\$|\{\w+\})/g, (_, name) => (name === "$" ? "$" : "")),
    ),
    variables: Object.fromEntries(words("Environment").map((pair) => pair.split(/=(.*)/s))),
  };
}

async function systemctl() {
  if (existsSync(join(folder, "absent"))) fail(1, "Failed to connect to bus: No medium found");
  const [verb, unit] = args.filter((word) => !word.startsWith("--"));
  if (verb === "enable") state.file = unit;
  if (verb === "daemon-reload")
    state.loaded = existsSync(state.file ?? "") ? readUnit(state.file) : undefined;
  if (!["start", "stop", "disable"].includes(verb)) return;
  if (!state.loaded || basename(state.file) !== unit)
    fail(5, `Failed to ${verb} ${unit}: Unit ${unit} not found.`);
  if (verb === "start") run(state.loaded);
  if (verb !== "stop" || !isRunning()) return;
  process.kill(state.pid, "SIGTERM");
  while (isRunning()) await sleep(20);
}

function readPlist(path) {
  const toJson = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
  const plist = JSON.parse(execFileSync("python3", ["-c", toJson, path], { encoding: "utf8" }));
  return { ...plist, command: plist.ProgramArguments, variables: plist.EnvironmentVariables };
}

function launchctl() {
  if (existsSync(join(folder, "absent"))) fail(125, "125: Domain does not support specified action");
  const [verb, target, path] = args;
  const label = target.split("/")[2];
  // A service that has been booted out stays listed until its process has gone.
  if (state.isLeaving && !isRunning()) Object.assign(state, { loaded: undefined, isLeaving: false });
  if (verb === "bootstrap") {
    if (state.loaded) fail(5, "Bootstrap failed: 5: Input/output error");
    state.loaded = readPlist(path);
    return state.loaded.RunAtLoad && run(state.loaded);
  }
  if (verb === "enable" || !label) return;
  if (state.loaded?.Label !== label) fail(verb === "bootout" ? 3 : 113, `Could not find service "${label}"`);
  if (verb === "kickstart") run(state.loaded);
  if (verb !== "bootout") return;
  state.isLeaving = true;
  if (!isRunning()) return;
  process.kill(state.pid, "SIGTERM");
  fail(36, "Boot-out failed: 36: Operation now in progress");
}

await { systemctl, launchctl, loginctl: () => console.log("Linger=no") }[program]();
