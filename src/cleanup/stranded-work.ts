import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { listNames } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { plural } from "../core/text.ts";
import { PATIENCE_MS } from "../git/history.ts";
import { alternatesText, carryStage, configText, lensOf, writeFiles } from "../git/layout.ts";
import { type FilledLedger, readLedger } from "../git/ledger.ts";
import { git, gitFields } from "../git/run.ts";
import { leftBehind, readShadowRefs } from "../git/shadow.ts";

const PATIENCE = { timeoutMs: PATIENCE_MS };

/** Git runs in a repository made for the purpose, which borrows the sandbox's objects and nothing else. */
async function changedFiles(session: Session, { seed }: FilledLedger): Promise<string[]> {
  const gitDir = mkdtempSync(join(tmpdir(), "omh-prune-"));
  try {
    writeFiles(gitDir, {
      HEAD: "ref: refs/heads/none\n",
      "refs/": "",
      "objects/info/alternates": alternatesText([join(session.shadow, "objects")]),
      config: configText(seed.tree, {
        "core.excludesFile": join(lensOf(session).gitDir, "info/exclude"),
        "core.attributesFile": "/dev/null",
      }),
    });
    const place = { gitDir, workTree: session.worktree };
    await git(place, ["read-tree", seed.tree], PATIENCE);
    return await gitFields(
      place,
      ["ls-files", "-z", "--modified", "--others", "--exclude-standard"],
      PATIENCE,
    );
  } finally {
    rmSync(gitDir, { recursive: true, force: true });
  }
}

/**
 * What a session holds beyond its start, now that its checkout is gone; undefined if nothing. Commits that had
 * landed count too, since their branch went with the checkout. It throws when it cannot tell.
 */
export async function strandedWork(session: Session): Promise<string | undefined> {
  const ledger = readLedger(session);
  const commits = [...readShadowRefs(session).values(), ...leftBehind(session)];
  if (commits.some((commit) => commit !== ledger.seed.commit)) return "commits";
  const changed = existsSync(session.worktree) ? await changedFiles(session, ledger) : [];
  if (changed.length > 0) return plural(changed.length, "changed file");
  return listNames(carryStage(session)).length > 0 ? "carried files" : undefined;
}
