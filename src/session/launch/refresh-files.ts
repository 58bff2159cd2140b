import { tokensInside } from "../../accounts/logins.ts";
import { isoNow } from "../../core/context.ts";
import type { Reporter } from "../../core/reporter.ts";
import { SHELL } from "../../core/session.ts";
import { serverTokens } from "../../harness/server-tokens.ts";
import { stageNotes } from "../../memory/launch/stage.ts";
import { passedFromHost } from "../../profile/host-env.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { refreshWorkspace } from "../../workspace/workspace.ts";
import { updateRecord } from "../records.ts";
import { stageMasks } from "./masks.ts";

/** What every launch does before its program starts: the carried files, the exclude list and the record. */
export async function refreshFiles(sandbox: Sandbox, reporter: Reporter): Promise<void> {
  const { session, input, plan } = sandbox;
  const { profile, adapter, credential, hostEnv } = input;
  const placed = plan.mounts.flatMap(({ target }) => /^\/work\/(?!\.git$)(.+)/s.exec(target)?.[1] ?? []);
  const tokens = adapter && tokensInside(adapter, session.repo, credential);
  const inside = { ...passedFromHost(profile, hostEnv), ...serverTokens(profile) };
  await refreshWorkspace(session, profile.settings, { ...inside, ...tokens }, reporter, placed);
  await stageMasks(sandbox, Object.keys(inside));
  stageNotes(sandbox);
  updateRecord(session, {
    harness: adapter?.name ?? SHELL,
    account: credential.account,
    usedAt: isoNow(),
  });
}
