import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { context, withContext } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import { makeDirectory } from "../core/files.ts";
import { GUEST } from "../core/paths.ts";
import { removeTree } from "../core/remove.ts";
import type { Reporter } from "../core/reporter.ts";
import { lastLines } from "../core/text.ts";
import { LABEL } from "../engine/labels.ts";
import { removeResources } from "../engine/resources.ts";
import { findRepo } from "../git/repo.ts";
import { loadAdapter } from "../harness/adapter.ts";
import { argsFor } from "../harness/command.ts";
import { inHome } from "../home/layout.ts";
import { programFor, startProgram } from "../sandbox/run.ts";
import { withSandbox } from "../session/launch/launch.ts";
import type { Launch } from "../session/launch/request.ts";
import { engineFor } from "../session/state.ts";
import { DEMO_FILES, DEMO_PROMPT, DEMO_SCRIPT } from "./script.ts";

const MODEL_PORT = 4141;

/** Where the demo is shown. */
export interface Stage {
  explain(text: string): void;
  /** Shows a command as if typed, for work that the demo does by other means. */
  type(command: string[]): void;
  agent(kind: "says" | "runs", text: string): void;
  /** Runs git or omh in a folder, showing the command and its output unless it is `quiet`. */
  run(command: string[], cwd: string, quiet?: boolean): Promise<void>;
}

async function makeRepository(root: string, stage: Stage): Promise<void> {
  makeDirectory(root);
  for (const [name, content] of Object.entries(DEMO_FILES)) writeFileSync(join(root, name), content);
  const own = {
    "user.name": "You",
    "user.email": "you@example.com",
    "commit.gpgsign": "false",
    "core.hooksPath": "/dev/null",
  };
  const steps = [
    ["init", "-q", "-b", "main"],
    ...Object.entries(own).map((pair) => ["config", ...pair]),
    ["add", "-f", "."],
    ["commit", "-qm", "Start"],
  ];
  for (const args of steps) await stage.run(["git", ...args], root, true);
}

interface ClaudeEvent {
  type: string;
  message?: { content: { text?: string; input?: { command?: string } }[] };
}

async function runAgent({ sandbox, start }: Launch, stage: Stage, reporter: Reporter): Promise<void> {
  reporter.notice(`claude in ${sandbox.session.id}, on ${sandbox.session.branch}, from ${start?.label}`);
  const claude = programFor(
    sandbox,
    "claude",
    argsFor(loadAdapter("claude"), "headless", { prompt: DEMO_PROMPT }) ?? [],
  );
  const model = [
    "/usr/bin/node",
    `${GUEST.bin}/model.mjs`,
    "--port",
    `${MODEL_PORT}`,
    "--script",
    JSON.stringify(DEMO_SCRIPT),
  ];
  const running = await startProgram(sandbox, { ...claude, command: [...model, "--", ...claude.command] });
  running.stdin.end();
  const errors = text(running.stderr);
  for await (const line of createInterface({ input: running.stdout })) {
    const event: ClaudeEvent = line.startsWith("{") ? JSON.parse(line) : {};
    for (const { text, input } of event.type === "assistant" ? (event.message?.content ?? []) : []) {
      if (text) stage.agent("says", text);
      if (input?.command) stage.agent("runs", input.command);
    }
  }
  const code = await running.exitCode();
  if (code === 0) return;
  throw new OmhError("program_failed", `Claude Code exited with ${code}`, {
    evidence: lastLines(await errors, 15),
    remedy: "Find out why: omh doctor claude",
  });
}

async function tour(root: string, stage: Stage, reporter: Reporter): Promise<void> {
  stage.explain(
    "This is the real Claude Code in a real container. The model is scripted, so it needs no key and costs nothing.",
  );
  await makeRepository(root, stage);
  stage.type(["omh", "claude", "-p", DEMO_PROMPT]);
  const purpose = { kind: "demo", standIn: { url: `http://127.0.0.1:${MODEL_PORT}` } } as const;
  await withSandbox({ repo: findRepo(root), harness: "claude", purpose }, reporter, (launch) =>
    runAgent(launch, stage, reporter),
  );
  stage.explain("The agent's commits are in the sandbox's own repository. Yours has not changed.");
  await stage.run(["omh", "s", "log"], root);
  await stage.run(["omh", "s"], root);
  stage.explain("Keeping them replays each one onto the session's branch, as you.");
  await stage.run(["omh", "s", "commit", "--keep"], root);
  await stage.run(["git", "--no-pager", "log", "--format=%h %an: %s", "omh/s01"], root);
}

/** Runs in a throwaway repository and a throwaway home, so the user's own profile plays no part. */
export async function runDemo(stage: Stage, reporter: Reporter): Promise<void> {
  const engine = await engineFor(undefined);
  // In omh's home, since an engine in a virtual machine may not see the system's temporary folder.
  makeDirectory(inHome.temporary());
  const folder = realpathSync(mkdtempSync(inHome.temporary("demo-")));
  const home = join(folder, "home");
  const env = { ...context().env, OMH_HOME: home, DOCKER_HOST: engine.address.url };
  const tidy = async () => {
    await removeResources(engine, { [LABEL.home]: home });
    await removeTree(folder);
  };
  await reporter.tidying(
    () => withContext({ ...context(), env }, () => tour(join(folder, "greeter"), stage, reporter)),
    tidy,
  );
  stage.explain("The demo has cleaned up after itself. Try it in a repository of your own: omh claude");
}
