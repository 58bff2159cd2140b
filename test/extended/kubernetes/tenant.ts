import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type NetConnectOpts, type Socket } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { parse, stringify } from "smol-toml";
import { expect, onTestFinished } from "vitest";
import { readText } from "../../../src/core/files.ts";
import { merged } from "../../../src/core/tree.ts";
import type { World } from "../../support/world.ts";

export const { OMH_TEST_NODE: NODE = "", OMH_TEST_REGISTRY: REGISTRY = "" } = process.env;
if (!NODE) throw new Error("These tests need their own cluster. Run them with: npm run test:kubernetes");

/** As the cluster's administrator. */
export async function kubectl(args: string[], input?: string): Promise<string> {
  const running = promisify(execFile)("kubectl", ["--cache-dir=/run/cluster/cache", ...args], {
    maxBuffer: 1 << 26,
  });
  running.child.stdin!.end(input);
  return (await running).stdout.trim();
}

export function configure(world: World, settings: object): void {
  const path = join(world.home, "settings.toml");
  world.write(path, stringify(merged(parse(readText(path) ?? ""), settings as any)));
}

/** Gives a server of the test's namespace an address that pods can reach, until it is `cut`. */
export async function relay(to: NetConnectOpts, host = NODE, port = 0) {
  const clients: Socket[] = [];
  const server = createServer({ allowHalfOpen: true }, (client) => {
    clients.push(client);
    pipeline(client, connect({ ...to, allowHalfOpen: true }), client, () => {});
  });
  await once(server.listen(port, host), "listening");
  const cut = () => {
    server.close();
    for (const client of clients) client.destroy();
  };
  onTestFinished(cut);
  return { port: (server.address() as AddressInfo).port, cut };
}

/** The code graph only makes the image larger. */
export const withoutGraph = (world: World) => configure(world, { omh: { codegraph: false } });

/** A namespace of a test's own, made from `omh daemon manifests`, in which omh has only the rights printed there. */
export class Tenant {
  readonly namespace = `omh-${randomBytes(3).toString("hex")}`;

  constructor(private readonly settings: object = {}) {}

  prepare = async (world: World): Promise<void> => {
    const { namespace } = this;
    withoutGraph(world);
    const kubernetes = {
      namespace,
      registry: `${REGISTRY}/omh`,
      cpu_request: "10m",
      memory_request: "64Mi",
      storage_request: "100Mi",
    };
    configure(world, merged({ jobs: { runner: "kubernetes", kubernetes } }, this.settings as any));
    await kubectl(["apply", "-f", "-"], await world.ok(["daemon", "manifests", "--rights-only"]));
    onTestFinished(async () => void (await kubectl(["delete", "namespace", namespace, "--wait=false"])));
    const config = JSON.parse(readFileSync(process.env.KUBECONFIG!, "utf8"));
    config.users[0].user.token = await this.kubectl("create", "token", "omh-daemon", "--duration=4h");
    world.env.KUBECONFIG = join(world.dir, "kubeconfig");
    world.write(world.env.KUBECONFIG, JSON.stringify(config));
    if (!world.env.ANTHROPIC_BASE_URL) return;
    const port = Number(new URL(world.env.ANTHROPIC_BASE_URL).port);
    world.env.ANTHROPIC_BASE_URL = `http://${NODE}:${(await relay({ host: "127.0.0.1", port })).port}`;
  };

  kubectl = (...args: string[]) => kubectl(["--namespace", this.namespace, ...args]);

  async pods(kind = "job"): Promise<any[]> {
    return JSON.parse(await this.kubectl("get", "pods", "-l", `omh/kind=${kind}`, "-o", "json")).items;
  }

  async expectEmpty(): Promise<void> {
    const left = () => this.kubectl("get", "jobs,pods,networkpolicies,secrets", "-o", "name");
    await expect.poll(left, { interval: 1000, timeout: 180_000 }).toBe("");
  }
}
