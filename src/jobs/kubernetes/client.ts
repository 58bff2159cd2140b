// The parts of the official client that omh uses, bundled apart as dist/kubernetes.cjs. Its generated APIs stay
// out: they drop each field of a manifest that their models lack or rename, such as a network policy's `from`.
import type { Agent, RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";

export { ListWatch } from "@kubernetes/client-node/dist/cache.js";
export { Exec } from "@kubernetes/client-node/dist/exec.js";
export { Watch } from "@kubernetes/client-node/dist/watch.js";

/** Keeps its connections and TLS sessions, where the client's own would shake hands for every request. */
export class Config extends KubeConfig {
  private agent: Agent | undefined;

  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    await super.applyToHTTPSOptions(options);
    this.agent ??= Object.assign(options.agent as Agent, { keepAlive: true });
    options.agent = this.agent;
  }
}
