import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { context } from "../core/context.ts";
import { removeTree } from "../core/remove.ts";

const DISPOSITIONS = ["removable", "in use", "holding work", "unattributed", "unreadable"] as const;
type Disposition = (typeof DISPOSITIONS)[number];

export interface Judgement {
  disposition: Disposition;
  reason: string;
}

/** One thing that prune has looked at. */
export interface Finding extends Judgement {
  kind: "session" | "container" | "volume" | "network" | "image" | "files";
  name: string;
  /** Undefined where it could not be measured. */
  bytes: number | undefined;
  /** Absent from what prune never removes, whatever it is told. */
  remove?: () => Promise<void>;
}

export const removable = (reason: string): Judgement => ({ disposition: "removable", reason });
export const inUse = (reason: string): Judgement => ({ disposition: "in use", reason });

/** The space that the paths take on disk. No link is followed. */
export async function bytesOnDisk(paths: string[]): Promise<number | undefined> {
  const present = paths.filter(existsSync);
  if (present.length === 0) return 0;
  // du fails on a folder that it cannot enter, and still prints the total of the rest.
  const output = await new Promise<string>((resolve) => {
    execFile("du", ["-skc", ...present], { env: context().env }, (_error, stdout) => resolve(stdout));
  });
  const kibibytes = /(\d+)\t[^\n]*\n$/.exec(output)?.[1];
  return kibibytes === undefined ? undefined : Number(kibibytes) * 1024;
}

export async function filesFinding(name: string, paths: string[], judgement: Judgement): Promise<Finding> {
  const remove = async () => {
    for (const path of paths) await removeTree(path);
  };
  return { kind: "files", name, bytes: await bytesOnDisk(paths), ...judgement, remove };
}
