import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { unlessThrown } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import type { ArgsOf, ValueOf } from "../../sandbox/protocol/requests.ts";
import { run } from "./run.ts";

const WATCH_MS = 1000;
/** In hundredths of a second. */
const MOST_IDLE_TICKS = 10;

/** Every other process, with the time that it and its ended children have used. */
function processes(): { pid: number; parent: number; ticks: number }[] {
  const pids = readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > 0 && pid !== process.pid);
  return pids.flatMap((pid) => {
    const stat = unlessThrown(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
    if (!stat) return [];
    const fields = stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
    return { pid, parent: fields[1] ?? 0, ticks: fields.slice(11, 15).reduce((sum, each) => sum + each) };
  });
}

const totalTicks = () => processes().reduce((sum, { ticks }) => sum + ticks, 0);

function isConnected(): boolean {
  // But for init, a process with no parent here came from the host: a terminal, an SSH client or a forward.
  if (processes().some(({ pid, parent }) => parent === 0 && pid !== 1)) return true;
  // A terminal at the direct socket has a parent, but dtach marks the socket that it is attached to as executable.
  return run("find", [GUEST.sockets, "-type", "s", "-perm", "-u+x"]) !== "";
}

/** dtach changes its socket's mode when a terminal leaves, so that counts as a write. */
function wasWritten(seconds: number): boolean {
  const recent = ["!", "-readable", "-prune", "-o", "-newerct", `${seconds} seconds ago`, "-print", "-quit"];
  return run("find", [GUEST.sockets, GUEST.home, GUEST.work, ...recent]) !== "";
}

export async function findActivity({ seconds }: ArgsOf<"findActivity">): Promise<ValueOf<"findActivity">> {
  if (isConnected()) return "somebody is connected";
  if (wasWritten(seconds)) return "files were written";
  const before = totalTicks();
  await sleep(WATCH_MS);
  return totalTicks() - before > MOST_IDLE_TICKS ? "a program is computing" : "idle";
}
