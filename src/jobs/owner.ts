import { bootId, identityOf, isAlive } from "../core/processes.ts";

/** The owner of a job whose sandbox still has to be stopped, by whoever next can. */
export const NOBODY = "nobody";

let own: string | undefined;

/** It has the boot on every platform, since no sandbox outlives that. A lease lasts exactly as long as its owner lives. */
export function thisProcess(): string {
  own ??= identityOf(process.pid, bootId());
  return own;
}

export const isLive = (owner: string): boolean => owner === thisProcess() || isAlive(owner);
