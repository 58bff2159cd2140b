import { join } from "node:path";
import { digest } from "../core/digest.ts";
import { readText } from "../core/files.ts";
import { shipped } from "../core/paths.ts";
import type { Session } from "../core/session.ts";
import { jsonStore } from "../core/store.ts";
import { withLock } from "../home/lock.ts";
import type { Profile } from "../profile/types.ts";
import type { Adapter } from "./adapter.ts";
import { guardFilesOf } from "./guard-files.ts";
import { stageOf } from "./places.ts";
import { type StandIn, setupsFor } from "./setup.ts";
import type { StageContents } from "./stage.ts";

const staged = jsonStore<{ inputs: string; contents: StageContents }>(1);

/**
 * Stages the profile where the sandbox can only read it. The host never writes in the agent's home:
 * src/harness/guest links and merges the staged files into it, from the inside, as the harness starts.
 */
export async function prepareHome(
  session: Session,
  adapter: Adapter | undefined,
  profile: Profile,
  { keys, hasLoginOutside }: { keys: Record<string, string>; hasLoginOutside: boolean },
  standIn: StandIn | undefined,
): Promise<void> {
  if (!adapter) return;
  const setups = setupsFor(adapter, { settings: profile.settings, standIn, keys, hasLoginOutside });
  const build = readText(shipped("dist", "guest.id"));
  const guardFiles = guardFilesOf(adapter, profile.settings);
  const inputs = digest(JSON.stringify([build, adapter.fingerprint, profile, setups, guardFiles]));
  const stage = stageOf(session, adapter.name);
  const record = join(stage, "..", "staged.json");
  if (staged.read(record)?.inputs === inputs) return;

  const { writeStage } = await import("./stage.ts");
  await withLock(`stage-${session.container}`, async () => {
    const before = staged.read(record)?.contents ?? {};
    // If this is killed half way, the next launch must trust nothing that is there.
    const suspect = Object.fromEntries(Object.keys(before).map((name) => [name, ""]));
    staged.write(record, { inputs: "", contents: suspect });
    staged.write(record, {
      inputs,
      contents: writeStage(stage, before, { adapter, profile, setups, guardFiles }),
    });
  });
}
