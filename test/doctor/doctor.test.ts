import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { doctor } from "../support/doctor.ts";
import { editAdapter } from "../support/stand-in.ts";
import { holdings } from "../support/teardown.ts";
import { newWorld, type World } from "../support/world.ts";

const WORKING = { command: "/usr/bin/node", args: ["/omh/bin/canary-server.mjs", "find"] };

function addServers(world: World, mcpServers: object): void {
  world.write(join(world.home, "mcp.json"), JSON.stringify({ mcpServers }));
}

test.each([
  ["rules", "~/.claude/AGENTS.md", ["project-rules", "rules"]],
  ["skills", "~/.agents/skills", ["skills"]],
  ["mcp", "~/.mcp.json", ["mcp", "mcp-loaded"]],
  ["commands", "~/.claude/prompts", ["commands"]],
  ["subagents", "~/.claude/subagents", ["subagents"]],
  ["hooks", "~/.claude/hooks.json", ["hooks"]],
])("%s at %s fails its row, though the file is there", async (capability, path, rows) => {
  const world = newWorld();
  await world.ok(["config", "set", "omh.codegraph", "false"]);
  await world.ok(["config", "set", "omh.memory", "false"]);
  editAdapter(world, "claude", ({ capabilities }) => {
    capabilities[capability].path = path;
  });
  const { code, failed } = await doctor(world, "claude");
  expect(Object.keys(failed)).toEqual(rows);
  expect(failed[capability]).toContain(`${path.replace("~", "/home/agent")} is in place`);
  expect(code).toBe(1);
});

test("a server that exits at start fails, and one that works lists its tools", async () => {
  const world = newWorld();
  addServers(world, {
    docs: { ...WORKING, env: { OMH_CANARY: "${UNSET_HERE:-page}" } },
    broken: { command: "sh", args: ["-c", "echo no licence >&2; exit 1"] },
    absent: { command: "uvx-gone" },
  });
  const { failed, row } = await doctor(world);
  expect(Object.keys(failed).sort()).toEqual(["mcp-loaded", "mcp/absent", "mcp/broken"]);
  expect(failed["mcp/absent"]).toContain("the sandbox has no program uvx-gone");
  expect(failed["mcp/broken"]).toContain("no licence");
  expect(row("mcp/docs")).toMatchObject({ status: "pass", detail: "1 tool: find_page" });
  expect((await world.json(["s"])).sessions).toEqual([]);
  expect(world.git(["branch", "--list", "omh/*"]) + world.git(["status", "--porcelain"])).toBe("");
});

test("a token mounted as a single file fails, as does a probe that prints nothing", async () => {
  const world = newWorld();
  editAdapter(world, "claude", (adapter) => {
    adapter.capabilities.mcp.also = ["/work/.login.json"];
    adapter.token = ["/work/.login.json"];
    adapter.capabilities.skills.verify = "true";
    delete adapter.capabilities.subagents;
  });
  const { failed, row } = await doctor(world, "claude");
  expect(Object.keys(failed)).toEqual(["skills", "token"]);
  expect(failed.token).toContain("/work/.login.json cannot be renamed over");
  expect(failed.skills).toContain("printed nothing");
  expect(row("subagents")).toMatchObject({ status: "skipped", detail: "claude has no subagents" });
});

test("a harness that exits cleanly without calling the model passes nothing", async () => {
  const world = newWorld();
  editAdapter(world, "claude", (adapter) => {
    adapter.args = { headless: ["--version"] };
  });
  const { failed } = await doctor(world, "claude");
  expect(failed.harness).toContain("never called the model");
  expect(Object.keys(failed)).toEqual(
    expect.arrayContaining(["rules", "skills", "mcp", "hooks", "mcp-loaded"]),
  );
});

test("the host rows name what is wrong, once, and no sandbox is started on a broken setup", async () => {
  const world = newWorld();
  const settings = join(world.home, "settings.toml");
  world.write(settings, 'carry_inn = [".env"]\n');
  const broken = await doctor(world);
  expect(broken.failed).toEqual({ settings: expect.stringContaining("carry_inn") });
  expect(broken.row("sandbox")!.status).toBe("skipped");

  world.write(settings, 'carry_in = ["README.md"]\n[use]\nskills = ["gone"]\n');
  const { failed } = await doctor(world, "--dry-run");
  expect(failed).toEqual({
    use: expect.stringContaining("gone"),
    carry_in: expect.stringContaining("README.md"),
  });

  rmSync(settings);
  rmSync(join(world.repo, ".git"), { recursive: true });
  expect(Object.keys((await doctor(world)).failed)).toEqual(["repository"]);
  expect(readdirSync(world.home)).not.toContain("worktrees");
  expect((await world.omh(["doctor", "cloud"])).code).toBe(2);
});

test("--cost measures each entry in the captured request, and why quotes it", async () => {
  const world = newWorld();
  const put = (path: string, text: string) => world.write(join(world.home, path), text);
  const described = (bytes: number) =>
    `---\ndescription: ${"d".repeat(bytes)}\n---\n${"body ".repeat(900)}\n`;
  put("rules/style.md", "r".repeat(4000));
  put("skills/review/SKILL.md", described(600));
  put("subagents/scout.md", described(300));
  put(
    "hooks/greet.json",
    JSON.stringify({ on: "session-start", capture: "seq 100 299", inject: "$OMH_CAPTURE" }),
  );
  addServers(world, { docs: WORKING });

  const planned = await world.json(["--dry-run", "doctor", "--cost"]);
  const { entries, total, request } = await world.json(["doctor", "--cost"]);
  const names = (some: any[]) => some.map(({ capability, name }) => `${capability}/${name}`).sort();
  expect(names(planned.entries)).toEqual(names(entries));
  const bytes = (name: string) => entries.find((entry: any) => entry.name === name).bytes;
  for (const [name, least] of Object.entries({
    style: 4000,
    review: 600,
    scout: 300,
    greet: 990,
    docs: 20,
  })) {
    expect(bytes(name), name).toBeGreaterThanOrEqual(least);
    expect(bytes(name), name).toBeLessThan(least + 150);
  }
  const featureOf = (name: string) => entries.find((entry: any) => entry.name === name).feature;
  expect([featureOf("style"), featureOf("memory")]).toEqual([undefined, "memory"]);
  expect(total.bytes).toBeGreaterThan(5900);
  expect(total.bytes).toBeLessThan(request.bytes);
  expect((await world.ok(["why", "style"])).replaceAll(",", "")).toContain(`${bytes("style")} bytes`);
});

test("an adapter of four keys launches, and doctor names what it lacks to be proved", async () => {
  const world = newWorld();
  const install = "ln -s /bin/echo /usr/local/bin/parrot";
  const adapter = `name = "parrot"\nbin = "parrot"\nversion = "1"\ninstall = "${install}"\n`;
  world.write(join(world.home, "adapters/parrot.toml"), adapter);
  expect(await world.ok(["parrot", "hello"])).toBe("hello\n");
  const { failed } = await doctor(world, "parrot");
  expect(failed).toEqual({ harness: expect.stringContaining("Add `args.headless` and `[stand-in]`") });
});

test("the gateway's rows pass with a key outside, and fail when the project holds that key", async () => {
  const world = newWorld();
  const key = "sk-made-up-51e2d84b067f3a9c";
  Object.assign(world.env, { ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: "http://127.0.0.1:4141" });
  expect((await doctor(world, "claude")).passed).toEqual(expect.arrayContaining(["network", "key-outside"]));

  world.write("README.md", key);
  world.git(["commit", "-qam", "Leak"]);
  await world.ok(["repo", "set", "network", "open"]);
  const { failed, row } = await doctor(world, "claude");
  expect(failed).toEqual({ "key-outside": expect.stringContaining("ANTHROPIC_API_KEY is in the sandbox") });
  expect(row("network")!.status).toBe("skipped");
});

test("Ctrl-C leaves no session, branch or container", async () => {
  const world = newWorld();
  // It never answers, which keeps doctor at work.
  addServers(world, { slow: { command: "sleep", args: ["600"] } });
  const terminal = world.terminal(["doctor", "claude"]);
  await terminal.waitFor("Running claude against");
  terminal.type("\x03");
  expect(await terminal.exited).toBe(130);
  expect(terminal.screen()).not.toContain("checks");
  expect(await world.json(["s"])).toMatchObject({ sessions: [], leftovers: [] });
  expect(world.git(["branch", "--list", "omh/*"])).toBe("");
  expect((await holdings(world.home)).containers.filter(({ labels }) => labels["omh.session"])).toEqual([]);
});
