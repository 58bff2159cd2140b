import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { context } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import { readText, removeAll } from "../core/files.ts";
import type { Repo } from "../core/session.ts";
import { readConfig } from "../git/config.ts";
import { mask } from "../secrets/masking/mask.ts";
import type { Editor } from "../work/todo.ts";

/** The user's own editor and pager, chosen as git chooses them, and run in the checkout. */

export function gitEditor(repo: Repo): Editor {
  return async (kind, text) => {
    const { env } = process;
    const config = await readConfig(repo);
    const forLists = kind === "todo" ? env.GIT_SEQUENCE_EDITOR || config.get("sequence.editor") : undefined;
    const command =
      forLists || env.GIT_EDITOR || config.get("core.editor") || env.VISUAL || env.EDITOR || "vi";
    const folder = mkdtempSync(join(tmpdir(), "omh-edit-"));
    const file = join(folder, kind === "todo" ? "git-rebase-todo" : "COMMIT_EDITMSG");
    try {
      writeFileSync(file, text);
      const editor = spawn("sh", ["-c", `${command} "$@"`, command, file], {
        cwd: repo.root,
        stdio: "inherit",
      });
      const [code] = await once(editor, "close");
      if (code === 0) return (readText(file) ?? "").replaceAll("\r\n", "\n");
      throw new OmhError("program_failed", `your editor (${command}) ended with ${code}`, {
        remedy: "Nothing has landed. To choose another: git config --global core.editor <command>",
      });
    } finally {
      removeAll(folder);
    }
  };
}

async function pagerOf(repo: Repo): Promise<string> {
  const { env } = process;
  const config = await readConfig(repo);
  const own = config.get("pager.diff");
  if (/^(false|no|off|0)$/.test(own ?? "")) return "";
  const forDiffs = config.isOn("pager.diff") ? undefined : own;
  return (
    env.GIT_PAGER ??
    forDiffs ??
    config.get("core.pager") ??
    env.PAGER ??
    "command -v less >/dev/null || exec cat; less"
  );
}

/** Writes lines to standard output, through the pager on a terminal. It stops when the reader does. */
export async function page(repo: Repo, lines: AsyncIterable<string> | Iterable<string>): Promise<void> {
  const command = process.stdout.isTTY ? await pagerOf(repo) : "";
  const env = { LESS: "FRX", LV: "-c", ...context().env };
  const pager = command
    ? spawn("sh", ["-c", command], { cwd: repo.root, env, stdio: ["pipe", "inherit", "inherit"] })
    : undefined;
  const closed = pager && once(pager, "close");
  // Ctrl-C is the pager's to act on, and omh must not leave it behind on the terminal.
  if (pager) process.on("SIGINT", () => {});
  const stream = pager?.stdin ?? process.stdout;
  let isOpen = true;
  stream.on("error", () => {
    isOpen = false;
  });
  let buffered = "";
  const flush = () => new Promise((resolve) => stream.write(mask(buffered), resolve));
  try {
    for await (const line of lines) {
      buffered += `${line}\n`;
      if (buffered.length < 1 << 15) continue;
      if ((await flush()) || !isOpen) return;
      buffered = "";
    }
    await flush();
  } finally {
    pager?.stdin.end();
    await closed;
  }
}
