import { createReadStream, createWriteStream, existsSync, renameSync } from "node:fs";
import { dirname, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { makeDirectory, removeFile } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { call, type Guest } from "../../sandbox/call.ts";

/** A harness session moves between sandboxes as an archive, which the host keeps and never opens. */

/** The id goes into an argument list, and comes from a sandbox. */
export const isConversationId = (id: string | undefined): id is string => /^\w[\w.:-]{0,199}$/.test(id ?? "");

const pathsOf = ({ transcripts, conversations }: Adapter) =>
  [transcripts ?? [], conversations].flat().map((path) => posix.relative(GUEST.home, path));

export async function saveConversation(guest: Guest, adapter: Adapter, file: string): Promise<void> {
  const patterns = pathsOf(adapter);
  if (patterns.length === 0) throw new Error(`${adapter.name}'s adapter does not say where it is kept`);
  const exec = await call(guest, "packConversation", { patterns });
  const draft = `${file}.tmp`;
  exec.stderr.resume();
  try {
    makeDirectory(dirname(file));
    await pipeline(exec.stdout, createWriteStream(draft, { mode: 0o600 }));
    // 1 only says that a file changed while it was read.
    if ((await exec.exitCode()) > 1) throw new Error("tar failed");
    renameSync(draft, file);
  } finally {
    exec.close();
    removeFile(draft);
  }
}

/** Whether the sandbox now has it. Nothing else that the last sandbox put in the archive is unpacked. */
export async function restoreConversation(guest: Guest, adapter: Adapter, file: string): Promise<boolean> {
  if (!existsSync(file)) return false;
  const input = createReadStream(file);
  return (await call(guest, "unpackConversation", { patterns: pathsOf(adapter) }, { input })).code === 0;
}
