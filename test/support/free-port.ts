import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";

/** From below the range that the kernel hands out, so that no other test is given it before its server listens. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(20_000, 30_000);
    const server = createServer().listen(port, "127.0.0.1");
    if (!(await once(server, "listening").catch(() => false))) continue;
    await once(server.close(), "close");
    return port;
  }
}
