import { join, resolve } from "node:path";
import { context, userHome } from "../../core/context.ts";
import { ignored } from "../../core/debug.ts";
import { isOmhError, OmhError } from "../../core/errors.ts";
import { shellQuote } from "../../core/text.ts";
import { isTree, type Tree } from "../../core/tree.ts";
import { reading, readJson, readSource, readToml, syntaxError } from "../../profile/source.ts";

/** The variables with which users move a harness's folder. */
const MOVED_BY = [
  ["~/.claude.json", "CLAUDE_CONFIG_DIR", ".claude.json"],
  ["~/.claude", "CLAUDE_CONFIG_DIR", ""],
  ["~/.codex", "CODEX_HOME", ""],
  ["~/.gemini", "GEMINI_CLI_HOME", ".gemini"],
  ["~/.kimi-code", "KIMI_CODE_HOME", ""],
  ["~/.omp/agent", "PI_CODING_AGENT_DIR", ""],
  ["~/.config", "XDG_CONFIG_HOME", ""],
  ["~/.local/share", "XDG_DATA_HOME", ""],
] as const;

/** Where an adapter's `~/x` is on this machine, or else below `home`, a copy of somebody's home folder. */
export function onHost(path: string, home?: string): string {
  for (const [usual, variable, below] of home ? [] : MOVED_BY) {
    const moved = context().env[variable];
    if (moved && `${path}/`.startsWith(`${usual}/`))
      return join(resolve(moved), below, path.slice(usual.length));
  }
  return resolve(path.replace(/^(~|\$HOME)(?=\/)/, () => home ?? userHome()));
}

/** The first word of a command that names a file which no sandbox has. */
export function hostPathIn(command: string): string | undefined {
  const starts = ["~/", "$HOME/", `\${HOME}/`, `${userHome()}/`, "/Users/", "/home/", "/opt/homebrew/"];
  const words = command.split(/[\s"'=;|&<>]+/);
  return words.find((word) => word.includes("PLUGIN_ROOT") || starts.some((start) => word.startsWith(start)));
}

/** Claude Code keeps its history in the file that has its servers. */
const MAX_JSON_BYTES = 200 << 20;

async function parsed(path: string): Promise<unknown> {
  if (path.endsWith(".toml")) return readToml(path);
  if (!/\.ya?ml$/.test(path)) return readJson(path, MAX_JSON_BYTES);
  const document = (await import("yaml")).default.parseDocument(readSource(path) ?? "");
  const [error] = document.errors;
  if (!error) return reading(path, () => document.toJS());
  const [{ line, col }] = error.linePos ?? [{ line: 1, col: 1 }];
  throw syntaxError(path, "YAML", line, col, error.code.toLowerCase().replaceAll("_", " "));
}

/** A harness's settings file, in whichever format its name says. */
export async function readNative(path: string): Promise<Tree | undefined> {
  const tree = await parsed(path);
  if (!tree || isTree(tree)) return tree ? (tree as Tree) : undefined;
  throw new OmhError("invalid_settings", `${path} does not hold a table of settings`, {
    remedy: "Correct it, then import again.",
  });
}

/** What cannot be read stays on this machine, and a guard then refuses for want of it. */
export function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isOmhError(error)) return ignored(error);
    throw error;
  }
}

const SHELL_SCRIPT = /^(?:(?:\/bin\/)?(bash|sh) +)?"?([^\s"]+)"?$/;
const MAX_INLINE_BYTES = 32 << 10;

/** A command that can run in a sandbox. One that only calls a shell script gets that script written into it. */
export function portable(command: string, roots: { home?: string; plugin?: string }): string | undefined {
  if (!hostPathIn(command)) return command;
  const [, shell, word = ""] = SHELL_SCRIPT.exec(command.trim()) ?? [];
  const spelled = word
    .replace(`\${HOME}`, "~")
    .replace(/^\$\{?CLAUDE_PLUGIN_ROOT\}?/, () => roots.plugin ?? "");
  const file = onHost(spelled, roots.home);
  const script = orNothing(() => readSource(file, MAX_INLINE_BYTES)) ?? "";
  const isShell = /^#!.*\b(ba)?sh\b/.test(script) || (shell && file.endsWith(".sh") && script);
  const standsAlone = !hostPathIn(script) && !/BASH_SOURCE|\$\{?0/.test(script);
  return isShell && standsAlone ? `bash -c ${shellQuote(script)}` : undefined;
}
