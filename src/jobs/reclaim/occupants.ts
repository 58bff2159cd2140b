import { execFile } from "node:child_process";
import { readdirSync, readlinkSync } from "node:fs";
import { promisify } from "node:util";
import { context } from "../../core/context.ts";
import { unlessThrown } from "../../core/errors.ts";

type Occupant = [pid: string, folder: string];

function fromProc(): Occupant[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid): Occupant[] => {
      // It may have ended, or be another user's, who cannot enter omh's home.
      const folder = unlessThrown(() => readlinkSync(`/proc/${pid}/cwd`));
      return folder === undefined ? [] : [[pid, folder]];
    });
}

async function fromLsof(): Promise<Occupant[]> {
  const args = ["-a", "-d", "cwd", "-u", `${process.getuid?.()}`, "-Fpn"];
  const { stdout } = await promisify(execFile)("lsof", args, { env: context().env });
  return [...stdout.matchAll(/^p(\d+)\n(?:f.*\n)?n(.*)$/gm)].map(([, pid = "", folder = ""]) => [
    pid,
    folder,
  ]);
}

/** A process of the host whose working folder is in `folder`, a real path. It throws when it cannot tell. */
export async function occupantOf(folder: string): Promise<string | undefined> {
  const places = context().platform === "linux" ? fromProc() : await fromLsof();
  return places.find(([, cwd]) => `${cwd}/`.startsWith(`${folder}/`))?.[0];
}
