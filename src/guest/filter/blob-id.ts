import { createHash } from "node:crypto";
import { createReadStream, statSync } from "node:fs";

export async function blobIdOf(file: string | Buffer, algorithm: string): Promise<string> {
  const sum = createHash(algorithm).update(`blob ${statSync(file).size}\0`);
  for await (const chunk of createReadStream(file)) sum.update(chunk);
  return sum.digest("hex");
}
