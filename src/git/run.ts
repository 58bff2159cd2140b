import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from "node:child_process";
import { delimiter, isAbsolute } from "node:path";
import type { Readable } from "node:stream";
import { context } from "../core/context.ts";
import { debugTimer, ignored } from "../core/debug.ts";
import { codeOf, OmhError } from "../core/errors.ts";
import { shipped } from "../core/paths.ts";
import type { Repo } from "../core/session.ts";

/** Where a git command runs. Git is always told, and never looks for, its repository. */
export interface GitLocation {
  gitDir: string;
  workTree?: string;
  index?: string;
  /** Replaces the repository's object folder, so that nothing is written to that. */
  objects?: string;
  /** Replaces the repository's file of the commits at which history ends. */
  shallow?: string;
  /** Only then does git read the user's configuration. Such a place never has a session's work tree. */
  isUsers?: boolean;
}

/** Long enough for any honest repository; a FIFO where git expects a file would block for ever. */
export const PATIENCE_MS = 120_000;

/** The input of a `--stdin` command. */
export const lines = (items: Iterable<string>): string => [...items].map((item) => `${item}\n`).join("");

export interface GitOptions {
  input?: string | Buffer | Readable;
  /** Exit codes besides 0 that are answers. */
  allow?: number[];
  config?: string[];
  env?: Record<string, string>;
  timeoutMs?: number;
}

export function usersRepo(repo: Repo): GitLocation {
  return { gitDir: repo.commonDir, workTree: repo.root, isUsers: true };
}

/** By default git flushes no ref, and on macOS only as far as the disk's own cache. */
export const FLUSHED = ["core.fsync=objects,reference", "core.fsyncMethod=fsync"];

const ALWAYS = [
  ...["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "color.ui=false"],
  ...["gc.auto=0", "maintenance.auto=false", "submodule.recurse=false", "log.showSignature=false"],
  "core.bigFileThreshold=16m",
  // Without a floor, a fetch or push over a stalled connection never ends.
  ...["http.lowSpeedLimit=1", "http.lowSpeedTime=600"],
];

/** These say how to reach a remote, what Git LFS fetches and where the user's settings are, and nothing about a repository. */
const USERS_OWN = /^GIT_(SSH|ASKPASS|SSL_|TERMINAL_PROMPT|PROXY_|LFS_|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/;

const NO_CONFIG = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_ATTR_NOSYSTEM: "1",
  LC_ALL: "C",
  // Git frees zlib's buffers after each object. Without this, glibc hands them back each time, which doubles a pack's cost.
  MALLOC_TOP_PAD_: "4000000",
  // The one filter that omh's own repositories know. An upgrade may move both files.
  OMH_NODE: process.execPath,
  OMH_FILTER: shipped("dist", "guest", "filter.mjs"),
};

function usersEnvironment(): NodeJS.ProcessEnv {
  const isInherited = (name: string) => !name.startsWith("GIT_") || USERS_OWN.test(name);
  return Object.fromEntries(Object.entries(context().env).filter(([name]) => isInherited(name)));
}

function environment({ gitDir, workTree, index, objects, shallow, isUsers }: GitLocation): NodeJS.ProcessEnv {
  return {
    ...(isUsers ? usersEnvironment() : NO_CONFIG),
    // A relative entry would find programs in the work tree.
    PATH: context().env.PATH?.split(delimiter).filter(isAbsolute).join(delimiter),
    GIT_DIR: gitDir,
    GIT_WORK_TREE: workTree,
    GIT_INDEX_FILE: index,
    GIT_OBJECT_DIRECTORY: objects,
    GIT_SHALLOW_FILE: shallow,
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_LITERAL_PATHSPECS: "1",
  };
}

/** These write no ref and no index, and so start no hook. */
const STARTS_NO_HOOK = new Set([
  ...["config", "var", "rev-parse", "rev-list", "for-each-ref", "merge-base", "log", "cat-file"],
  ...["ls-tree", "ls-files", "ls-remote", "check-attr", "check-ref-format", "hash-object", "commit-tree"],
]);

/** From git 2.54 a hook can be set in the configuration, and only its own name switches it off. */
function configuredHooksOff(place: GitLocation): Record<string, string> {
  const keys = gitSync(place, ["config", "-z", "--list", "--name-only"]).split("\0");
  const names = [...new Set(keys.flatMap((key) => /^hook\.(.*)\.event$/s.exec(key)?.[1] ?? []))];
  // Not -c, which would split a name at its first equals sign.
  const pairs = names.flatMap((name, at) => [
    [`GIT_CONFIG_KEY_${at}`, `hook.${name}.enabled`],
    [`GIT_CONFIG_VALUE_${at}`, "false"],
  ]);
  return { GIT_CONFIG_COUNT: `${names.length}`, ...Object.fromEntries(pairs) };
}

function invocation(place: GitLocation, args: string[], { config = [], env }: GitOptions) {
  const settings = [...ALWAYS, ...config].flatMap((setting) => ["-c", setting]);
  const hooks = place.isUsers && !STARTS_NO_HOOK.has(args[0] ?? "") ? configuredHooksOff(place) : {};
  const options = { cwd: place.workTree ?? place.gitDir, env: { ...environment(place), ...hooks, ...env } };
  return [["--no-pager", ...settings, ...args], options] as const;
}

const described = ({ gitDir }: GitLocation, args: string[]) => `${args.join(" ")} (in ${gitDir})`;

/** For callers that cannot wait: settings are read synchronously. */
export function gitSync(place: GitLocation, args: string[], env: Record<string, string> = {}): string {
  const [words, options] = invocation(place, args, { env });
  const logEnd = debugTimer("git", () => described(place, args));
  try {
    return execFileSync("git", words, { ...options, encoding: "utf8", stdio: "pipe" });
  } finally {
    logEnd("ended");
  }
}

export class GitError extends OmhError {
  readonly isDiskFull: boolean;

  constructor(verb: string, stderr: string) {
    const isFull = /No space left on device|Disk quota exceeded/.test(stderr);
    super(
      isFull ? "disk_full" : "git_failed",
      isFull ? `git ${verb} failed because the disk is full` : `git ${verb} failed`,
      {
        evidence: stderr,
        remedy: isFull
          ? "Free some space (omh prune may help), then run the command again."
          : "Put right what git reports, then run the command again.",
      },
    );
    this.isDiskFull = isFull;
  }
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  /** The exit code. It rejects unless that is 0 or allowed. */
  done: Promise<number>;
  stderr(): string;
}

/** All of omh's git on the host starts here. Without `input`, the caller ends stdin. */
export function startGit(place: GitLocation, args: string[], options: GitOptions = {}): Running {
  const { input, allow = [], timeoutMs } = options;
  const logEnd = debugTimer("git", () => described(place, args));
  const [words, spawning] = invocation(place, args, options);
  // In a process group of its own it has no terminal to ask on, and that terminal's signals do not end it.
  const child = spawn("git", words, { ...spawning, detached: context().lacksTerminal });
  const timer = timeoutMs ? setTimeout(() => child.kill(), timeoutMs) : undefined;
  let stderr = "";
  child.stderr.on("data", (chunk) => {
    stderr = `${stderr}${chunk}`.slice(-8000);
  });
  // Git's exit code says why it stopped reading.
  child.stdin.on("error", ignored);
  if (typeof input === "string" || Buffer.isBuffer(input)) child.stdin.end(input);
  else input?.pipe(child.stdin);
  const done = new Promise<number>((resolve, reject) => {
    child.on("error", (error) => {
      if (codeOf(error) !== "ENOENT") return reject(error);
      const message = `git cannot be started in ${place.workTree ?? place.gitDir}`;
      reject(
        new OmhError("program_missing", message, { remedy: "Check that git 2.39 or later is on your PATH." }),
      );
    });
    child.on("close", (code, signal) => {
      clearTimeout(timer);
      logEnd(`exit ${code ?? signal}`);
      if (typeof input === "object" && !Buffer.isBuffer(input)) input.destroy();
      if (code !== null && (code === 0 || allow.includes(code))) return resolve(code);
      const ending = child.killed ? "it did not finish in time" : `it ended with ${code ?? signal}`;
      reject(new GitError(args[0] ?? "", stderr || ending));
    });
  });
  done.catch(ignored);
  return { child, done, stderr: () => stderr };
}

export async function runGit(
  place: GitLocation,
  args: string[],
  options: GitOptions = {},
): Promise<{ code: number; stdout: Buffer; stderr: string }> {
  const { child, done, stderr } = startGit(place, args, { ...options, input: options.input ?? "" });
  const chunks: Buffer[] = [];
  child.stdout.on("data", (chunk) => chunks.push(chunk));
  return { code: await done, stdout: Buffer.concat(chunks), stderr: stderr() };
}

/** Git's answer as text, without its last newline. */
export async function git(place: GitLocation, args: string[], options?: GitOptions): Promise<string> {
  return (await runGit(place, args, options)).stdout.toString().replace(/\n$/, "");
}

export async function gitLines(place: GitLocation, args: string[], options?: GitOptions): Promise<string[]> {
  return (await git(place, args, options)).split("\n").filter(Boolean);
}

/** The fields of a `-z` answer, as raw strings (see raw.ts). */
export async function gitFields(place: GitLocation, args: string[], options?: GitOptions): Promise<string[]> {
  return (await runGit(place, args, options)).stdout.toString("latin1").split("\0").slice(0, -1);
}

/** For the commands that answer yes with 0 and no with 1. */
export async function gitSays(place: GitLocation, args: string[]): Promise<boolean> {
  return (await runGit(place, args, { allow: [1] })).code === 0;
}
