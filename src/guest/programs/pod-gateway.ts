// The gateway as a pod. A job connects over TCP and names its socket, which is the secret that it is known by.
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { GATEWAY } from "../../gateway/guest/grant.ts";
import { serveGrants } from "../../gateway/guest/sockets.ts";
import { POD } from "../pod/places.ts";

serveGrants(GATEWAY);

const front = createHttpServer((_request, response) => response.writeHead(403).end());
front.on("connect", ({ url = "" }, client, head) => {
  const name = /^([0-9a-f]{32}):/.exec(url)?.[1];
  client.on("error", () => {});
  if (!name) return void client.destroy();
  const session = connect({ path: `${GATEWAY.sockets}/${name}`, allowHalfOpen: true }, () => {
    client.write("HTTP/1.0 200 Connection established\r\n\r\n");
    session.write(head);
    pipeline(client, session, client, () => {});
  });
  session.on("error", () => client.destroy());
});

// The canary listens first, so that a probe which has reached the front cannot find it merely late.
createServer((client) => client.destroy()).listen(POD.canaryPort, () => front.listen(POD.gatewayPort));
process.on("SIGTERM", () => process.exit());
