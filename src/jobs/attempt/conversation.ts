import { createWriteStream, existsSync, renameSync } from "node:fs";
import { dirname, posix } from "node:path";
import { pipeline } from "node:stream/promises";
import { makeDirectory, removeFile } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import type { Exec } from "../../engine/exec.ts";
import type { Adapter } from "../../harness/adapter.ts";
import { sendFile } from "./exec.ts";

/** A harness session moves between sandboxes as an archive, which the host keeps and never opens. */

type Run = (command: string[]) => Promise<Exec>;
const MOST_BYTES = 256 << 20;

/** The id goes into an argument list, and comes from a sandbox. */
export const isConversationId = (id: string | undefined): id is string => /^\w[\w.:-]{0,199}$/.test(id ?? "");

async function* bounded(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (bytes > MOST_BYTES) throw new Error(`it is over ${MOST_BYTES >> 20} MB`);
    yield chunk;
  }
}

const pathsOf = ({ transcripts, conversations }: Adapter) =>
  [transcripts ?? [], conversations].flat().map((path) => posix.relative(GUEST.home, path));

/** A script's arguments are patterns, and left unquoted so that bash expands them in the home. */
const script = (text: string, patterns: string[]) => [
  "bash",
  "-c",
  `cd ${GUEST.home} || exit; IFS=; ${text}`,
  "-",
  ...patterns,
];

export async function saveConversation(run: Run, adapter: Adapter, file: string): Promise<void> {
  const paths = pathsOf(adapter);
  if (paths.length === 0) throw new Error(`${adapter.name}'s adapter does not say where it is kept`);
  const exec = await run(script("exec tar --ignore-failed-read -cf - -- $@", paths));
  const draft = `${file}.tmp`;
  exec.stderr.resume();
  try {
    makeDirectory(dirname(file));
    await pipeline(exec.stdout, bounded, createWriteStream(draft, { mode: 0o600 }));
    // 1 only says that a file changed while it was read.
    if ((await exec.exitCode()) > 1) throw new Error("tar failed");
    renameSync(draft, file);
  } finally {
    exec.close();
    removeFile(draft);
  }
}

/** Whether the sandbox now has it. Nothing else that the last sandbox put in the archive is unpacked. */
export async function restoreConversation(run: Run, adapter: Adapter, file: string): Promise<boolean> {
  if (!existsSync(file)) return false;
  // A database's journal must not be left beside another copy of the database.
  const unpack = 'rm -f -- $@ 2>/dev/null; exec tar --no-same-owner --wildcards -xf - -- "$@"';
  return sendFile(await run(script(unpack, pathsOf(adapter))), file);
}
