import { context } from "../core/context.ts";
import { OmhError } from "../core/errors.ts";
import { readText } from "../core/files.ts";
import { shellCommand } from "../core/text.ts";
import type { DaemonRecord } from "../jobs/store/daemon.ts";
import { SERVICE_VARIABLE } from "./service/variables.ts";

/** The command that restarts this process, if a systemd unit of the user's own started it. */
export function systemdRestart(): string | undefined {
  const { env } = context();
  if (env[SERVICE_VARIABLE] || env.SYSTEMD_EXEC_PID !== `${process.pid}`) return undefined;
  const groups = readText("/proc/self/cgroup") ?? "";
  const unit = /([^/\n]+)\.service$/m.exec(groups)?.[1] ?? "omh";
  const manager = groups.includes("/user@") ? ["systemctl", "--user"] : ["sudo", "systemctl"];
  return shellCommand([...manager, "restart", unit]);
}

/** One that omh started in its place would have a shell's variables, and would not come back after a crash. */
export function refuseIfSupervised(daemon: DaemonRecord | undefined): void {
  if (daemon?.restart)
    throw new OmhError("wrong_state", "systemd runs the daemon", { remedy: `Restart it: ${daemon.restart}` });
}
