import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { removeTree } from "../../src/core/remove.ts";
import { probeEngine } from "../../src/engine/engine.ts";

/** A second Docker for the running test, with `config` as its daemon.json. It needs root. */
export async function ownEngine(config: object = {}) {
  const folder = mkdtempSync("/var/tmp/omh-engine-");
  const address = { url: `unix://${folder}/sock`, source: "the test" };
  const places = { "data-root": `${folder}/data`, "exec-root": `${folder}/exec`, pidfile: `${folder}/pid` };
  const apart = { iptables: false, "ip-masq": false, "ip-forward": false };
  writeFileSync(`${folder}/daemon.json`, JSON.stringify({ ...config, ...places, ...apart }));
  const own = {
    address,
    async start() {
      const flags = ["-H", address.url, "--config-file", `${folder}/daemon.json`];
      const daemon = spawn("dockerd", flags, { stdio: "ignore" });
      own.stop = async () => void (daemon.kill() && (await once(daemon, "exit")));
      await expect.poll(() => probeEngine(address).then(Boolean, () => false)).toBe(true);
    },
    async stop() {},
  };
  onTestFinished(async () => {
    await own.stop();
    execFileSync("umount", [`${folder}/exec/netns/default`]);
    await removeTree(folder);
  });
  await own.start();
  return own;
}
