import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { findRepo } from "../../src/git/repo.ts";
import { startModel } from "../../src/guest/model/server.ts";
import { freePort } from "../support/free-port.ts";
import { GitHubStandIn } from "../support/github/stand-in.ts";
import type { World } from "../support/world.ts";
import { addLargeProfile, addManyJobs, manyNotes, sentence } from "./full-home.ts";
import { withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";
import { Stopwatch } from "./stopwatch.ts";

export const columns = ["A NEW HOME", "200 SKILLS, 10,000 NOTES, 100,000 JOBS"];

const SCRIPT = [
  { steps: [{ say: '{"omh_result":{"decision":"approved","summary":"Yes."}}' }] },
  { when: "sea and horse", steps: [{ say: "SEAHORSE" }] },
  { when: "Stuck?", steps: [{ say: '{"omh_result":{"decision":"blocked","summary":"Yes."}}' }] },
];

async function profile(watch: Stopwatch, world: World): Promise<void> {
  await watch.thrice(
    "--version",
    "--help",
    "completion bash",
    "setup --yes",
    "info",
    "config",
    "repo",
    "why codegraph",
  );
  await watch.screen(["config"], { "config, on a terminal": /idle_timeout/ });
  await watch.each("config set idle_timeout 30m", "config unset idle_timeout");
  await watch.once("config edit skills review", { env: { EDITOR: "true" } });
  await watch.each("use skills review", "unuse skills review", "config rm skills review");
  await watch.each("config mcp add docs -- cat", "config mcp ls", "config mcp rm docs");
  await watch.each("repo set checks true", "repo unset checks", "repo disable memory", "repo enable memory");
  await watch.each("repo trust", "allow example.com", "deny example.com", "init --no-build", "upgrade");
  await watch.once("eject claude", { more: ["--to", mkdtempSync(join(world.dir, "ejected-"))] });
  world.write(join(world.userHome, ".claude/CLAUDE.md"), "Be brief.\n");
  await watch.each("import claude");
  await watch.once("auth set claude work", { input: "made-up" });
  await watch.each("auth status", "auth probe claude work", "auth rm claude work");
}

async function memory(watch: Stopwatch): Promise<void> {
  const fields = ["expected", "observed", "evidence", "answers"].flatMap((field) => [
    `--${field}`,
    "It hangs",
  ]);
  await watch.once("memory remember", { more: fields });
  await watch.once("memory recall", { more: [sentence("7 2", 8)], rounds: 3 });
  await watch.thrice("memory ls", "memory lint", "memory stale");
  await watch.each("memory promote surprise/it-hangs", "memory rm surprise/it-hangs");
}

async function sessions(watch: Stopwatch): Promise<void> {
  await watch.once("--new --detach --name probe claude", { more: ["-p", "Well?"] });
  await watch.each("s wait", "s net", "s cp src/m0/f0.ts :copy.ts", "s attach");
  await watch.once("s port 3000", { more: ["--at", `${await freePort()}`] });
  await watch.each("s port --close 3000", "probe rm --yes");
  await watch.once("race claude,claude", { more: ["Well?"] });
  await watch.each("prune --dry-run");
}

async function jobs(watch: Stopwatch, world: World): Promise<void> {
  await watch.each("agent start rex --runtime claude --policy read-only", "agent restart rex");
  await watch.thrice("agent list", "agent show ada", "agent repos ada", "agent doctor ada");
  await watch.once("agent ask ada", { more: ["Well?"] });
  await watch.thrice(
    "status",
    "job list",
    "job list --state blocked",
    "job show j1",
    "job events j1",
    "job watch j1",
  );
  await watch.thrice("events", "task list", "lock list", "job cleanup list");
  const { id } = JSON.parse((await world.omh(["--json", "agent", "ask", "ada", "Stuck?"])).stdout);
  await watch.once("report bug --preview --job", { more: [id] });
  for (const verb of ["retry", "cancel"]) await watch.once(`job ${verb}`, { more: [id] });
  await watch.each("job cancel --state blocked --older-than 7d --yes", "job cleanup run", "agent remove rex");
  await watch.each("watch add acme/app", "watch list", "watch disable acme/app", "plugin path claude");
  await watch.each("daemon start", "daemon status", "daemon logs", "daemon restart", "daemon stop");
}

function fill(world: World): void {
  addLargeProfile(world);
  addManyJobs(world);
  const local = join(world.home, "notes", findRepo(world.repo).key, "local");
  for (const [path, text] of manyNotes()) world.write(join(local, path), text);
}

export default function (): Promise<string[][]> {
  return withWorld(SMALL, async (world) => {
    const [model, hub] = await Promise.all([startModel(SCRIPT), new GitHubStandIn().start()]);
    Object.assign(world.env, hub.env, { ANTHROPIC_API_KEY: "made-up", ANTHROPIC_BASE_URL: model.url });
    hub.addRepo("acme/app", world.repo);
    const watch = new Stopwatch();
    watch.turnTo(world);
    const column = async () => {
      for (const group of [sessions, jobs, memory, profile]) await group(watch, world);
    };
    try {
      await world.ok(["agent", "start", "ada", "--runtime", "claude", "--fresh"]);
      await column();
      watch.forget();
      await column();
      fill(world);
      await column();
      return watch.rows;
    } finally {
      await world.omh(["daemon", "stop"]);
      hub.stop();
      await model.close();
    }
  });
}
