import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { shipped } from "../../src/core/paths.ts";
import { findRepo } from "../../src/git/repo.ts";
import { startModel } from "../../src/guest/model/server.ts";
import { freePort } from "../support/free-port.ts";
import { GitHubStandIn } from "../support/github/stand-in.ts";
import { World } from "../support/world.ts";
import { addLargeProfile, addManyJobs, manyNotes, sentence } from "./full-home.ts";
import { withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";
import { Stopwatch } from "./stopwatch.ts";

export const columns = ["A NEW HOME", "200 SKILLS, 10,000 NOTES, 100,000 JOBS"];

const result = (decision: string, more = {}) => ({
  say: JSON.stringify({ omh_result: { decision, summary: "Yes.", ...more } }),
});

const SCRIPT = [
  { steps: [result("approved")] },
  { when: "sea and horse", steps: [{ say: "SEAHORSE" }] },
  { when: "Stuck?", steps: [result("blocked")] },
  { when: "Change it", steps: [{ shell: "date +%N >changed.txt" }, result("implemented")] },
  { when: "Unsure?", steps: [result("skipped", { human_questions: [{ id: "q", prompt: "Which?" }] })] },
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
  world.write(join(world.dir, "servers.json"), '{"mcpServers": {"imported": {"command": "cat"}}}');
  await watch.each("config mcp import ../servers.json");
  await world.ok(["config", "mcp", "rm", "imported"]);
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

async function sessions(watch: Stopwatch, world: World): Promise<void> {
  const adapter = readFileSync(shipped("adapters", "claude.toml"), "utf8");
  world.write(join(world.home, "adapters/claude.toml"), adapter.replace(/^hosts = .*/m, "hosts = []"));
  await watch.once("--new --detach --name probe claude", { more: ["-p", "Well?"] });
  await watch.each("s wait", "s net", "s cp src/m0/f0.ts :copy.ts", "s attach");
  await watch.once("s port 3000", { more: ["--at", `${await freePort()}`] });
  await watch.each("s port --close 3000", "graph --no-open", "graph --stop");
  await watch.once("agent subscribe sue --runtime claude --session probe");
  await world.ok(["agent", "remove", "sue"]);
  await watch.screen(["probe", "resume"], { "s resume, to Claude Code's prompt": /bypass permissions/ });
  await watch.each("probe rm --yes");
  await watch.once("race claude,claude", { more: ["Well?"] });
  await watch.each("prune --dry-run", "prune --idle", "prune", "demo --yes");
}

async function tasks(watch: Stopwatch, world: World): Promise<void> {
  const task = `change-${Date.now()}`;
  await watch.once("agent implement ada --task", { more: [task, "Change it"] });
  await watch.once("agent run ada --task", { more: [task, "Change it"] });
  await watch.once("agent review rex --lead ada --task", { more: [task] });
  const { name } = (await world.json(["lock", "list"])).locks.findLast(({ kind }) => kind === "branch");
  for (const verb of ["show", "release"]) await watch.once(`lock ${verb}`, { more: [".", name] });
  await watch.once("task dismiss", { more: [task] });
  const paused = async () =>
    JSON.parse((await world.omh(["--json", "agent", "ask", "ada", "Unsure?"])).stdout).id;
  await watch.once("job resume", { more: [await paused(), "answer", "q: This one"] });
  await watch.once("job kill", { more: [await paused()] });
  for (const { id } of (await world.json(["job", "list", "--state", "queued"])).jobs)
    await world.ok(["job", "cancel", id]);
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
  await tasks(watch, world);
  await watch.each("job cancel --state blocked --older-than 7d --yes", "job cleanup run", "agent remove rex");
  await watch.each("watch add acme/app", "watch list", "watch disable acme/app", "watch enable acme/app");
  await world.ok(["watch", "disable", "acme/app"]);
  await watch.each("plugin path claude", "daemon manifests");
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
    // While another home has a container, prune leaves the images that the other benches need.
    const neighbour = new World();
    try {
      await neighbour.sh("true");
      await world.ok(["agent", "start", "ada", "--runtime", "claude", "--fresh"]);
      for (let run = 0; run < 3; run++) await column();
      watch.forget();
      await column();
      fill(world);
      await column();
      return watch.rows;
    } finally {
      await world.omh(["daemon", "stop"]);
      await neighbour.destroy();
      hub.stop();
      await model.close();
    }
  });
}
