import { createSecureContext } from "node:tls";
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";
import { ignored } from "../core/debug.ts";
import { certificatesStamp, hostCertificates } from "../host/certificates.ts";
import { readKeychain } from "../host/keychain.ts";
import { isLoopback } from "./hosts.ts";

function newDispatcher(api: URL): Dispatcher {
  // One context for all connections, since making one parses every certificate.
  const tls =
    api.protocol === "https:" ? { secureContext: createSecureContext({ ca: hostCertificates() }) } : {};
  if (isLoopback(api)) return new Agent({ connect: tls });
  const options = { connect: tls, requestTls: tls, proxyTls: tls };
  return new EnvHttpProxyAgent(options);
}

/** The connections to an API. They trust what the host does, which can change under a daemon. */
export function dispatcherFor(api: URL): () => Promise<Dispatcher> {
  let held: { stamp: string; dispatcher: Dispatcher } | undefined;
  return async () => {
    await readKeychain("if-stale").catch(ignored);
    const stamp = certificatesStamp();
    if (held?.stamp !== stamp) held = { stamp, dispatcher: newDispatcher(api) };
    return held.dispatcher;
  };
}
