import { once } from "node:events";
import { chmodSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { socketPathOf } from "../../src/engine/addresses.ts";
import { testEngine } from "./teardown.ts";

/** A socket in front of the real engine, so that one test can stop or hang "its" engine and disturb no other. */
export async function engineRelay(path: string) {
  const { address } = await testEngine();
  const upstream = socketPathOf(address)
    ? { path: socketPathOf(address)! }
    : { port: +new URL(address.url).port };
  const open = new Set<Socket>();
  const relay = {
    url: `unix://${path}`,
    /** The request lines that have passed. */
    requests: [] as string[],
    silent: false,
    /** Requests are held until this resolves. */
    awake: undefined as Promise<unknown> | undefined,
    /** Changes the first part of each request on its way. */
    rewrite: (text: string) => text,
    /** Answers the requests that it returns words for with an error of the engine's kind. */
    fail: (_request: string): string | undefined => undefined,
    async start() {
      await once(server.listen(path), "listening");
      chmodSync(path, 0o666);
    },
    /** As when a virtual machine is killed: the open connections stay open, and nothing more arrives on them. */
    forgetConnections() {
      for (const socket of open) socket.unpipe();
    },
    stop() {
      server.close();
      for (const socket of open) socket.destroy();
    },
  };
  const server = createServer({ allowHalfOpen: true }, (client) => {
    open.add(client.on("error", () => {}));
    if (relay.silent) return;
    client.once("data", async (first) => {
      client.pause();
      await relay.awake;
      const request = first.toString().split(" HTTP/")[0];
      relay.requests.push(request);
      const message = relay.fail(request);
      if (message)
        return client.end(`HTTP/1.1 500 Error\r\nConnection: close\r\n\r\n${JSON.stringify({ message })}`);
      const engine = connect({ ...upstream, allowHalfOpen: true }).on("error", () => client.destroy());
      open.add(engine);
      engine.write(relay.rewrite(first.toString("latin1")), "latin1");
      client
        .on("close", () => engine.destroy())
        .pipe(engine)
        .pipe(client);
    });
  });
  await relay.start();
  onTestFinished(relay.stop);
  return relay;
}
