import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { silentReporter } from "../../src/core/reporter.ts";
import type { Session } from "../../src/core/session.ts";
import { historyOf, WORK_DIR } from "../../src/git/layout.ts";
import { findRepo } from "../../src/git/repo.ts";
import { resolveStart } from "../../src/git/start.ts";
import { loadSettings } from "../../src/profile/profile.ts";
import { nextSession } from "../../src/session/launch/create.ts";
import { writeRecord } from "../../src/session/records.ts";
import { commitFiles, keepCommits } from "../../src/work/commit.ts";
import { mergeSession } from "../../src/work/merge.ts";
import { removeSession } from "../../src/work/remove.ts";
import { parseSelection } from "../../src/work/selection.ts";
import { syncSession } from "../../src/work/sync.ts";
import { abortSync } from "../../src/work/sync-abort.ts";
import { fetcherFor } from "../../src/work/sync-plan.ts";
import { fill } from "../../src/workspace/fill.ts";
import { refreshWorkspace, registerWorkspace } from "../../src/workspace/workspace.ts";
import { newWorld, type World } from "../support/world.ts";
import { FUNCTIONS } from "./scripts.ts";

/** Real sessions with no container: the agent is a script that uses the sandbox's repository from the host. */
export class Rig {
  session!: Session;
  readonly said: string[] = [];
  readonly reporter = {
    ...silentReporter,
    warn: (text) => this.said.push(text),
    notice: (text) => this.said.push(text),
  };

  constructor(
    readonly world: World,
    public checkout = world.repo,
  ) {}

  settings(toml: string): this {
    this.world.write(join(this.world.home, "settings.toml"), toml);
    return this;
  }

  async start(options = {}, variables = {}, settings = {}): Promise<this> {
    const repo = findRepo(this.checkout);
    const start = await resolveStart(repo, { dryRun: false, ...options });
    this.session = await nextSession(repo);
    await registerWorkspace(this.session, start);
    const now = new Date().toISOString();
    writeRecord(this.session, { harness: "shell", createdAt: now, usedAt: now });
    await fill(this.session, start, { ...loadSettings(repo), ...settings }, this.reporter);
    await this.relaunch(variables);
    return this;
  }

  relaunch(variables = {}): Promise<void> {
    return refreshWorkspace(this.session, loadSettings(this.session.repo), variables, this.reporter);
  }

  private bash(script: string, cwd: string, env = {}): string {
    const options = {
      cwd,
      env: { ...this.world.env, ...env },
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: 1 << 28,
    } as const;
    return execFileSync("bash", ["-ec", FUNCTIONS + script], options).trimEnd();
  }

  /** Runs a script as the agent, with none of the user's git configuration. */
  agent(script: string): string {
    const { sandboxRepo, worktree } = this.session;
    return this.bash(script, worktree, {
      ...this.asMounted(),
      GIT_DIR: join(sandboxRepo, WORK_DIR),
      GIT_WORK_TREE: worktree,
      GIT_EDITOR: "true",
      HOME: "/nonexistent",
    });
  }

  /** What a container would find under /omh, at its place on the host. */
  private asMounted(): Record<string, string> {
    const history = historyOf(this.session);
    const alternates = join(this.session.sandboxRepo, "objects/info/alternates");
    if (existsSync(alternates) && readFileSync(alternates, "utf8").startsWith("/omh/"))
      writeFileSync(alternates, `${history}/objects\n`);
    const filters = join(history, "filters.config");
    if (!existsSync(filters)) return {};
    const config = readFileSync(filters, "utf8")
      .replaceAll("/usr/bin/node /omh/bin", `${process.execPath} ${shipped("dist/guest")}`)
      .replaceAll("/omh/history", history);
    this.world.write(join(this.world.dir, "mounted.config"), config);
    return { GIT_CONFIG_GLOBAL: join(this.world.dir, "mounted.config") };
  }

  /** Runs a script as the user, in the checkout. */
  user(script: string): string {
    return this.bash(script, this.checkout);
  }

  keep(selection?: string, options = {}) {
    return keepCommits(
      this.session,
      { selection: selection ? parseSelection(selection) : undefined, ...options },
      this.reporter,
    );
  }

  squash(message = "Squashed", options = {}) {
    return commitFiles(this.session, message, options, this.reporter);
  }

  sync(base?: string, options = {}) {
    const fetch = fetcherFor(this.session.repo, false, this.reporter);
    return syncSession(this.session, fetch, { base, ...options }, this.reporter);
  }

  abort() {
    return abortSync(this.session, {}, this.reporter);
  }

  merge(options = {}) {
    return mergeSession(this.session, options, this.reporter);
  }

  remove(options = {}, reporter = this.reporter) {
    return removeSession(this.session, options, reporter);
  }

  /** The subjects of the branch's own commits, oldest first. */
  subjects(trunk = "main"): string[] {
    return this.user(`git log --reverse --topo-order --format=%s ${trunk}..${this.session.branch}`)
      .split("\n")
      .filter(Boolean);
  }

  show(path: string): string {
    return this.world.git(["show", `${this.session.branch}:${path}`], this.checkout);
  }

  /** The lines of a.txt that are no longer numbers. */
  changedLines(revision = this.session.branch): string {
    return this.user(`git show ${revision}:a.txt`)
      .split("\n")
      .filter((line) => !/^\d+$/.test(line))
      .join(" ");
  }

  /** Every ref and object file of the user's repository, to compare before and after. */
  fingerprint(): string {
    const objects = readdirSync(join(this.session.repo.commonDir, "objects"), { recursive: true }).sort();
    return `${this.user("git for-each-ref")}\n${objects.join("\n")}`;
  }

  /** The content of every object in the user's repository, reachable or not. */
  everyObject(): string {
    return this.user("git cat-file --batch-all-objects --batch");
  }
}

/** Makes this process the world's user. */
export function becomeUserOf(world: World): void {
  for (const name of ["HOME", "OMH_HOME"]) vi.stubEnv(name, world.env[name]);
  vi.stubEnv("XDG_CONFIG_HOME", undefined);
}

export function newRig(files?: Record<string, string | Buffer>, name?: string): Rig {
  const world = newWorld({ files, name });
  becomeUserOf(world);
  onTestFinished(() => void vi.unstubAllEnvs());
  return new Rig(world);
}
