// filter TABLE ALGORITHM: git's long-running filter, which answers from a table and passes on what that lacks.
// With OMH_FILTER_PLAIN set it cleans nothing, so that a merge compares plain text.
import { appendFileSync, createReadStream, existsSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { removeAll } from "../../core/files.ts";
import { blobIdOf } from "../filter/blob-id.ts";
import { LONGEST_PACKET, readList, readPackets, writeList, writePacket } from "../filter/packets.ts";
import { plainFile, storedFile } from "../filter/table.ts";

const [table = "", algorithm = ""] = process.argv.slice(2);
const folder = mkdtempSync(join(tmpdir(), "omh-filter-"));
process.on("exit", () => removeAll(folder));
const received = join(folder, "content");

async function answerFor(request: Map<string, string>): Promise<string> {
  const isSmudge = request.get("command") === "smudge";
  if (!isSmudge && process.env.OMH_FILTER_PLAIN) return received;
  const id = await blobIdOf(received, algorithm);
  const known = isSmudge ? plainFile(table, id) : storedFile(table, id, request.get("pathname") ?? "");
  return existsSync(known) ? known : received;
}

readList();
writeList("git-filter-server", "version=2");
readList();
writeList("capability=clean", "capability=smudge");
for (;;) {
  const request = readList();
  writeFileSync(received, "");
  for (const packet of readPackets()) appendFileSync(received, packet);
  const answer = await answerFor(request);
  writeList("status=success");
  for await (const chunk of createReadStream(answer, { highWaterMark: LONGEST_PACKET })) writePacket(chunk);
  writeList();
  writeList();
}
