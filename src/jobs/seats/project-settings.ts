import { existsSync } from "node:fs";
import { join } from "node:path";
import { OmhError } from "../../core/errors.ts";
import { hostViewOf } from "../../git/layout.ts";
import { git } from "../../git/run.ts";
import { call } from "../../sandbox/call.ts";
import { EVIDENCE, evidenceOf, GUEST_SEAT } from "../../sandbox/plan/seat.ts";
import { guestOf } from "../../sandbox/run.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { writePatch } from "../diff.ts";

const SERVERS = ".mcp.json";

/** What harnesses load from a project without being asked: its rules, hooks, plugins and settings. */
const STEERING = [
  ...["AGENTS*.md", "CLAUDE*.md", "GEMINI.md", "CONTEXT.md", "opencode.json*"],
  ...[".agents", ".claude", ".codex", ".gemini", ".kimi", ".kimi-code", ".omp", ".opencode", ".pi"],
].flatMap((name) => [`:(glob,icase)**/${name}`, `:(glob,icase)**/${name}/**`]);

async function replace(sandbox: Sandbox, pathspecs: string[]): Promise<void> {
  const patch = `${GUEST_SEAT.evidence}/${EVIDENCE.settings}`;
  const failure = (stderr: string) =>
    new OmhError("sandbox_failed", "the project's harness settings could not be replaced in the seat", {
      evidence: stderr,
      remedy: "Retry the job. If it fails again, review this change by hand.",
    });
  await call(guestOf(sandbox), "replaceFiles", { patch, pathspecs }, { failure });
}

/** Returns what it withheld. The read-only checkout and the diff still show every file as it is. */
export async function withholdServers(sandbox: Sandbox): Promise<string[]> {
  if (!existsSync(join(sandbox.session.worktree, SERVERS))) return [];
  await replace(sandbox, [SERVERS]);
  return [`the project's ${SERVERS}`];
}

/** A fork must not write its own reviewer's instructions, so the copy gets those of `base`. */
export async function useSettingsOf(sandbox: Sandbox, base: string): Promise<string[]> {
  const { session } = sandbox;
  const nothing = await git(hostViewOf(session), ["hash-object", "-t", "tree", "--stdin"]);
  await writePatch(session, evidenceOf(session, EVIDENCE.settings), [
    "--binary",
    nothing,
    base,
    "--",
    ...STEERING,
  ]);
  await replace(sandbox, [SERVERS, ...STEERING]);
  return ["the fork's own rules and harness settings"];
}
