import { join } from "node:path";
import { isOmhError } from "../core/errors.ts";
import { readText, writeAtomic } from "../core/files.ts";
import type { Session } from "../core/session.ts";
import { readUntrusted, writeUntrusted } from "../core/untrusted.ts";
import { hostViewOf } from "../git/layout.ts";
import type { AnyLedger } from "../git/ledger.ts";
import { lines } from "../git/run.ts";
import type { Carried } from "../secrets/record.ts";

const EXCLUDE = "info/exclude";
const ofHostView = (session: Session) => join(hostViewOf(session).gitDir, EXCLUDE);

/** An ignore pattern that matches this path alone. */
export const patternFor = (path: string): string =>
  `/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\n\r]/g, "?")}`;

/** The lines that the agent has added to the sandbox's list. */
export function addedExcludes(session: Session): string[] {
  const omhs = new Set(readText(ofHostView(session))?.split("\n"));
  const all = readUntrusted(session.sandboxRepo, EXCLUDE)?.toString().split("\n") ?? [];
  return all.filter((line) => line !== "" && !omhs.has(line));
}

/** Git in the sandbox and on the host both ignore what the user does, and what omh put in the worktree. */
export function writeExcludes(
  session: Session,
  { ignoreFiles }: AnyLedger,
  { paths, placed }: Carried,
): void {
  const personal = ignoreFiles.flatMap((file) => readText(file)?.trimEnd() ?? []);
  const own = [...paths, ...placed].map(patternFor);
  const text = lines([
    "# omh writes these at each launch. Lines that you add below them stay.",
    ...personal,
    ...own,
  ]);
  try {
    const whole = text + lines(addedExcludes(session).filter((line) => !own.includes(line)));
    if (readUntrusted(session.sandboxRepo, EXCLUDE)?.toString() !== whole)
      writeUntrusted(session.sandboxRepo, EXCLUDE, whole);
  } catch (error) {
    // An agent that broke its own list must not lock the user out. The host's list and the scan still hold.
    if (!isOmhError(error)) throw error;
  }
  if (readText(ofHostView(session)) !== text) writeAtomic(ofHostView(session), text);
}
