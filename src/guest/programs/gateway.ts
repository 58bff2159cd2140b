import { DRAINED_STATUS, GATEWAY } from "../../gateway/guest/grant.ts";
import { serveGrants } from "../../gateway/guest/sockets.ts";

const [grants = GATEWAY.grants, traffic = GATEWAY.traffic, sockets = GATEWAY.sockets] = process.argv.slice(2);
const id = process.env.OMH_GATEWAY_ID;
serveGrants(
  { grants, traffic, sockets },
  id ? { id, onDrained: () => process.exit(DRAINED_STATUS) } : undefined,
);
