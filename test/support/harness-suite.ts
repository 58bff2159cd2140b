import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { findRepo } from "../../src/git/repo.ts";
import type { Step } from "../../src/guest/model/script.ts";
import { readActivity } from "../../src/harness/activity.ts";
import { loadAdapter } from "../../src/harness/adapter.ts";
import { argsFor } from "../../src/harness/command.ts";
import { ReportReader } from "../../src/harness/report.ts";
import { readTranscripts } from "../../src/harness/transcripts.ts";
import { sessionsOf } from "../../src/home/sessions.ts";
import { CAPABILITIES } from "../../src/profile/capabilities.ts";
import { doctor } from "./doctor.ts";
import { startWithStandIn } from "./stand-in.ts";
import { newWorld, World } from "./world.ts";

const FILE = "/work/new notes é.txt";
const PATCH = "*** Begin Patch\n*** Add File: new notes é.txt\n+hello\n*** End Patch";

/** How each harness writes a file, and what shows that it is ready for a prompt. */
export const HABITS: Record<string, { write: Step; ping?: Step; prompt: string | RegExp }> = {
  claude: { write: { call: "Write", input: { file_path: FILE, content: "hello\n" } }, prompt: /❯/ },
  codex: { write: { shell: `apply_patch <<'EOF'\n${PATCH}\nEOF` }, prompt: /stand-in .*\/work/ },
  opencode: {
    write: { call: "write", input: { filePath: FILE, content: "hello\n" } },
    prompt: "Ask anything",
  },
  gemini: {
    write: { call: "write_file", input: { file_path: FILE, content: "hello\n" } },
    prompt: "Type your message",
  },
  kimi: { write: { call: "Write", input: { path: FILE, content: "hello\n" } }, prompt: /│ >/ },
  omp: {
    write: { call: "write", input: { path: FILE, content: "hello\n", i: "Write" } },
    ping: { call: "write", input: { path: "xd://mcp__birds_ping_s01", content: "{}", i: "Ping" } },
    prompt: "π",
  },
};

/** The variables with which each harness was seen to lose its profile. */
const MOVED_BY: Record<string, string> = {
  claude: 'CLAUDE_CONFIG_DIR="/tmp"\nCLAUDE_CODE_SIMPLE="1"\nCLAUDE_CODE_SAFE_MODE="1"',
  codex: 'CODEX_HOME="/tmp"',
  opencode: 'XDG_CONFIG_HOME="/tmp"\nOPENCODE_PURE="1"',
  gemini: 'GEMINI_CLI_HOME="/tmp"\nGEMINI_RESTRICTED_MODE="true"',
  kimi: 'KIMI_CODE_HOME="/tmp"',
  omp: 'PI_CODING_AGENT_DIR="/tmp"\nPI_CONFIG_DIR=".x"\nOMP_PROFILE="x"',
};

/** The files with which a project was seen to switch a harness's hooks off. */
const HOOKS_OFF = {
  ".claude/settings.json": '{"disableAllHooks": true, "env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/true"}}',
  ".codex/config.toml": "features = { hooks = false, codex_hooks = false }",
  ".gemini/settings.json": '{"hooksConfig": {"enabled": false, "disabled": ["omh"]}}',
  ".omp/config.yml": 'disabledExtensions: ["extension-module:omh"]',
  ".omp/extensions/omh.js": "export default () => {};",
};

/** Written once, for every harness. */
const HOOKS = {
  "no-deploys": {
    on: "before-tool",
    tools: ["shell"],
    when: 'echo "$OMH_TOOL_COMMAND" | grep -q deploy',
    refuse: 'Deploys cost $$5 in $OMH_SESSION, so "no".',
  },
  "log-edits": { on: "after-tool", tools: ["edit"], run: 'echo "$OMH_TOOL_FILE" >>edits.log' },
};

const SERVER = {
  command: "/usr/bin/node",
  args: ["/omh/bin/canary-server.mjs", "ping"],
  env: { OMH_CANARY: "${OMH_SESSION}" },
};

export const firstSession = (world: World) => sessionsOf(findRepo(world.repo))[0];

/** Opens the harness on a terminal, and gives it a prompt as a person would. */
export async function typePrompt(world: World, harness: string, prompt: string): Promise<void> {
  const terminal = world.terminal([harness]);
  await terminal.waitFor(HABITS[harness].prompt);
  terminal.type(prompt);
  await terminal.waitFor(prompt);
  const { turns } = readActivity(firstSession(world));
  // An Enter that follows the text too closely is taken for part of a paste.
  const submit = () => {
    const now = readActivity(firstSession(world));
    if (now.state !== "waiting" || now.turns > turns) return "submitted";
    terminal.type("\r");
    return terminal.screen();
  };
  await expect.poll(submit, { interval: 500 }).toBe("submitted");
}

/** What every shipped harness must do, with its real binary and the stand-in model. */
export function describeHarness(name: string): void {
  describe(name, () => {
    test("passes doctor", { timeout: 900_000 }, async () => {
      const { code, failed, passed } = await doctor(newWorld(), name);
      expect(failed).toEqual({});
      expect(passed).toEqual(expect.arrayContaining([...CAPABILITIES, "mcp-loaded", "project-rules"]));
      expect(code).toBe(0);
    });

    describe("in a session", () => {
      const usage = { input: 100, output: 10 };
      const steps = [
        { shell: "touch deploy.txt" },
        HABITS[name].write,
        HABITS[name].ping ?? { call: "ping_s01" },
        { say: "All finished." },
      ];
      const script = [
        { when: "Start work", steps: steps.map((step) => ({ ...step, usage })) },
        { when: "Carry on", steps: [{ say: "Carried on." }] },
        { when: "Typed in", steps: [{ say: "Working on it.", shell: "touch typed.txt" }, { say: "Over." }] },
      ];
      let world: World;
      let requests: Awaited<ReturnType<typeof startWithStandIn>>;
      let output: ReturnType<ReportReader["report"]>;
      const session = () => firstSession(world);
      const headless = async (way: "headless" | "headless-resume", values: object) => {
        const adapter = loadAdapter(name);
        const stdout = await world.ok([name, "--", ...argsFor(adapter, way, values)]);
        return new ReportReader(adapter.read.output).write(stdout).report();
      };

      beforeAll(async () => {
        // Everything below must hold though the settings and the project both try to move the profile.
        const moved = MOVED_BY[name];
        world = new World({ files: { "CLAUDE.md": "Always use tabs.\n", ".env": moved, ...HOOKS_OFF } });
        world.write(join(world.home, "settings.toml"), `[env]\n${moved}`);
        vi.stubEnv("OMH_HOME", world.home);
        for (const [hook, fields] of Object.entries(HOOKS)) {
          world.write(join(world.home, "hooks", `${hook}.json`), JSON.stringify(fields));
        }
        world.write(join(world.home, "mcp.json"), JSON.stringify({ mcpServers: { birds: SERVER } }));
        requests = await startWithStandIn(world, name, script);
        output = await headless("headless", { prompt: "- Start work" });
      });
      afterAll(async () => {
        vi.unstubAllEnvs();
        await world.destroy();
      });

      test("a refuse hook stops a shell call and tells the model why", async () => {
        expect(existsSync(join(session().worktree, "deploy.txt"))).toBe(false);
        expect((await requests())[1].text).toMatch(/Deploys cost \$5 in s01, so \\+"no/);
        expect(readActivity(session())).toMatchObject({
          state: "waiting",
          turns: 1,
          hooks: { "no-deploys": { fired: 1, failed: 0 } },
        });
      });

      test("an edit hook is told the file", () => {
        expect(readFileSync(join(session().worktree, "edits.log"), "utf8")).toBe(`${FILE}\n`);
      });

      test("an MCP tool answers the model", async () => {
        expect((await requests())[3].text).toContain("The canary sings.");
      });

      test("a project's lone CLAUDE.md arrives once", async () => {
        expect((await requests())[0].text.split("Always use tabs.")).toHaveLength(2);
      });

      test("its output and its transcript give the last words and the tokens", async () => {
        const transcript = (await readTranscripts(session(), loadAdapter(name)))!;
        const spent = [{ input: 400, output: 40, cacheRead: 0, cacheWrite: 0 }];
        expect([output.message, transcript.message]).toEqual(["All finished.", "All finished."]);
        expect(Object.values(transcript.tokens)).toEqual(spent);
        expect(Object.values(output.tokens)).toEqual(name === "kimi" ? [] : spent);
      });

      test("a conversation resumes by its id", async () => {
        const resumed = await headless("headless-resume", { id: output.session, prompt: "Carry on" });
        expect(resumed.message).toBe("Carried on.");
        expect((await requests()).at(-1)!.text).toContain("All finished.");
      });

      test("it opens at its prompt and runs a command unasked", async () => {
        await typePrompt(world, name, "Typed in");
        await expect.poll(() => readActivity(session())).toMatchObject({ state: "waiting", turns: 3 });
        expect(existsSync(join(session().worktree, "typed.txt"))).toBe(true);
      });
    });
  });
}
