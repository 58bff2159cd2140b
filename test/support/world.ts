import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { ErrorCode } from "../../src/core/error-codes.ts";
import { destroyWorld } from "./teardown.ts";
import { Terminal } from "./terminal.ts";

export const BIN = process.env.OMH_TEST_UNIT
  ? "/a-unit-test-has-no-build"
  : join(import.meta.dirname, "../../dist/omh.cjs");

/** What a user's machine needs to reach its engine and registries. Keys and other settings stay out. */
const INHERITED =
  /^(PATH|DOCKER_HOST|OMH_DEBIAN_IMAGE|NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|(https?|no)_proxy)$/i;

export interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
}

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
  bytes: Buffer;
}

/** A new user: a home of their own, and a repository with one commit on `main`. */
export class World {
  readonly dir: string;
  readonly userHome: string;
  readonly home: string;
  readonly repo: string;
  readonly env: Record<string, string>;
  private readonly terminals: Terminal[] = [];

  constructor({
    files = { "README.md": "hello\n" } as Record<string, string | Buffer>,
    name = "app",
    dir = realpathSync(mkdtempSync(join(tmpdir(), "omh-test-"))),
  } = {}) {
    this.dir = dir;
    this.userHome = join(dir, "home");
    this.home = join(this.userHome, ".omh");
    this.env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([key]) => INHERITED.test(key))),
      HOME: this.userHome,
      OMH_HOME: this.home,
      LANG: "C.UTF-8",
      TERM: "xterm-256color",
    };
    this.write(
      join(this.userHome, ".gitconfig"),
      "[user]\nname = Ada User\nemail = ada@example.com\n[gc]\nauto = 0\n",
    );
    this.repo = this.makeRepo(name, files);
  }

  makeRepo(name: string, files: Record<string, string | Buffer>): string {
    const root = join(this.dir, name);
    mkdirSync(root, { recursive: true });
    for (const [path, content] of Object.entries(files)) this.write(join(root, path), content);
    this.git(["init", "-q", "-b", "main"], root);
    this.git(["add", "-A"], root);
    this.git(["commit", "-q", "--allow-empty", "-m", "Start"], root);
    return root;
  }

  /** A relative path is in the repository. */
  write(path: string, content: string | Buffer, mode?: number): void {
    const file = path.startsWith("/") ? path : join(this.repo, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
  }

  git(args: string[], cwd = this.repo): string {
    return execFileSync("git", args, { cwd, env: this.env, encoding: "utf8", stdio: "pipe" }).trimEnd();
  }

  /** Runs the built omh with no terminal. */
  omh(args: string[], { cwd = this.repo, env, input }: RunOptions = {}): Promise<Result> {
    return new Promise((resolve) => {
      const options = { cwd, env: { ...this.env, ...env }, encoding: "buffer", maxBuffer: 1 << 28 } as const;
      const child = execFile(process.execPath, [BIN, ...args], options, (_error, stdout, stderr) =>
        resolve({ code: child.exitCode ?? -1, stdout: `${stdout}`, stderr: `${stderr}`, bytes: stdout }),
      );
      child.stdin!.on("error", () => {}).end(input);
    });
  }

  /** The output of a command that must succeed. */
  async ok(args: string[], options?: RunOptions): Promise<string> {
    const { code, stdout, stderr } = await this.omh(args, options);
    if (code !== 0) throw new Error(`omh ${args.join(" ")} exited with ${code}\n${stdout}${stderr}`);
    return stdout;
  }

  async json(args: string[], options?: RunOptions) {
    return JSON.parse(await this.ok(["--json", ...args], options));
  }

  /** All that the user would read of a command's refusal, which must have this code. */
  async refusal(code: ErrorCode, args: string[], options?: RunOptions): Promise<string> {
    const { code: status, stdout, stderr } = await this.omh(["--json", ...args], options);
    expect(status, `omh ${args.join(" ")} was not refused\n${stdout}`).not.toBe(0);
    expect(JSON.parse(stdout || "{}").error?.code, stderr).toBe(code);
    return stderr;
  }

  /** Runs a script in a session's sandbox, as an agent would. `before` is for `--new` or an id. */
  sh(script: string, before: string[] = [], options?: RunOptions): Promise<string> {
    return this.ok([...before, "shell", "-ec", script], options);
  }

  /** Runs the built omh in a pseudo-terminal. */
  terminal(args: string[], options: RunOptions & { cols?: number; rows?: number } = {}): Terminal {
    const { cwd = this.repo, env, ...size } = options;
    const terminal = new Terminal(process.execPath, [BIN, ...args], {
      cwd,
      env: { ...this.env, ...env },
      ...size,
    });
    this.terminals.push(terminal);
    return terminal;
  }

  async destroy(): Promise<void> {
    await Promise.all(this.terminals.map((terminal) => terminal.close("SIGKILL")));
    await destroyWorld(this);
  }
}

/** A world that is destroyed when the running test ends. */
export function newWorld(options?: ConstructorParameters<typeof World>[0]): World {
  const world = new World(options);
  onTestFinished(() => world.destroy());
  return world;
}
