import { appendFileSync, renameSync, statSync } from "node:fs";
import { ignored } from "../core/debug.ts";
import { readText } from "../core/files.ts";
import { printableLine } from "../core/text.ts";
import { inHome } from "../home/layout.ts";
import { clipped, scrub } from "../jobs/redact.ts";

const LARGEST = 5 << 20;
const LONGEST_LINE = 4000;

export const logFile = (): string => inHome.daemonLog();

/** Writes one redacted line, and returns it. The log and the one before it are all that is kept. */
export function writeLog(text: string): string {
  const line = `${new Date().toISOString()} ${printableLine(clipped(scrub(text), LONGEST_LINE))}`;
  try {
    if ((statSync(logFile(), { throwIfNoEntry: false })?.size ?? 0) > LARGEST)
      renameSync(logFile(), `${logFile()}.1`);
    appendFileSync(logFile(), `${line}\n`, { mode: 0o600 });
  } catch (error) {
    // A full disk must not stop the jobs. `omh daemon status` warns of a log that is missing or old.
    ignored(error);
  }
  return line;
}

export function readLog(): string[] {
  return `${readText(`${logFile()}.1`) ?? ""}${readText(logFile()) ?? ""}`.split("\n").filter(Boolean);
}

export function logWarning(startedAt: number, outputCommand?: string): string | undefined {
  const written = statSync(logFile(), { throwIfNoEntry: false })?.mtimeMs;
  // A file's times are coarser than the clock.
  if (written !== undefined && written >= startedAt - 2000) return undefined;
  const fault = written === undefined ? "is missing" : "is older than the running daemon";
  return `${logFile()} ${fault}. ${outputCommand ? `See: ${outputCommand}` : "Under systemd, see: journalctl --user -u omh"}`;
}
