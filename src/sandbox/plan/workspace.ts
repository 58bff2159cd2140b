import { join } from "node:path";
import { GUEST } from "../../core/paths.ts";
import { carryStage, historyOf, MASK } from "../../git/layout.ts";
import { normalEntry } from "../../secrets/originals.ts";
import { patternFor } from "../../workspace/excludes.ts";
import type { PlanInput } from "./input.ts";
import type { PlanPart } from "./part.ts";

/** The copies that images/guest/carry-restore puts back, and the git that keeps `git clean` off them. */
export function carryPart({ session, profile }: PlanInput): PlanPart {
  const entries = profile.settings.carry_in.map(normalEntry);
  if (entries.length === 0) return {};
  return {
    mounts: [{ kind: "bind", source: carryStage(session), target: "/omh/carry", readOnly: true }],
    env: { OMH_CARRIED: entries.map(patternFor).join("\n") },
    path: [`${GUEST.bin}/carry-path`],
    stamp: { carry_in: entries.join(", ") },
    grants: entries.map((entry) => `the carried ${entry}`),
  };
}

/** The worktree, and the sandbox's own repository in the place of the user's. */
export function workspacePart({ session }: PlanInput): PlanPart {
  const mask = join(session.run, "git-mask");
  return {
    // A git appears there only while a long history is being packed.
    path: [`${GUEST.history}/bin`],
    files: [{ path: mask, content: MASK, mode: 0o644 }],
    mounts: [
      { kind: "bind", source: session.worktree, target: GUEST.work },
      { kind: "bind", source: mask, target: `${GUEST.work}/.git`, readOnly: true },
      { kind: "bind", source: session.sandboxRepo, target: GUEST.sandboxRepo },
      { kind: "bind", source: historyOf(session), target: GUEST.history, readOnly: true },
    ],
  };
}
