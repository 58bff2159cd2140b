import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { removeAll, writeAtomic } from "../../core/files.ts";
import type { Mount } from "../../core/sandbox.ts";
import { EngineRefusal, reasonOf } from "../../engine/errors.ts";
import { attempt, type Check, fail, pass, warn } from "../check.ts";
import type { Shell } from "../container.ts";
import { OTHER_SHARING } from "./share.ts";

// What a container sees of a folder that an earlier one has read, and that the host has changed since.

export type WithMounts = <T>(mounts: Mount[], work: (sh: Shell) => Promise<T>) => Promise<T>;

const FOLDERS = ["rewritten", "recreated"];

export async function remountChecks(folder: string, withMounts: WithMounts): Promise<Check[]> {
  const read = (...names: string[]) =>
    withMounts(
      names.map((name) => ({ kind: "bind", source: join(folder, name), target: `/${name}` })),
      (sh) => sh(`cat ${names.map((name) => `/${name}/*`).join(" ")} 2>&1 || :`),
    );
  for (const name of FOLDERS) writeAtomic(join(folder, name, "file"), "old");
  await read(...FOLDERS);
  // In place and at the same length, so that only its date tells a cache.
  writeFileSync(join(folder, "rewritten/file"), "new");
  removeAll(join(folder, "recreated"));
  writeAtomic(join(folder, "recreated/other"), "new");

  const rewritten = async () =>
    (await read("rewritten")) === "new"
      ? pass("stale-files", "a file that changed while nothing was mounted is up to date")
      : fail(
          "stale-files",
          `a file that changed while nothing was mounted is out of date, as after a sync of a stopped session\n${OTHER_SHARING}`,
        );
  const recreated = async () => {
    const seen = await read("recreated").catch((error) => {
      if (error instanceof EngineRefusal) return reasonOf(error);
      throw error;
    });
    return seen === "new"
      ? pass("stale-folders", "a folder that was deleted and made again is up to date")
      : warn(
          "stale-folders",
          `a folder that was deleted and made again is out of date or missing. Sessions never reuse a path, but restart the engine if you delete omh's home\nThe container saw: ${seen}`,
        );
  };
  return [...(await attempt("stale-files", rewritten)), ...(await attempt("stale-folders", recreated))];
}
