import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "smol-toml";
import { shipped } from "../../src/core/paths.ts";
import { merged } from "../../src/core/tree.ts";
import type { Script } from "../../src/guest/model/script.ts";
import type { ModelRequest } from "../../src/guest/model/server.ts";
import { fill } from "../../src/harness/template.ts";
import type { World } from "./world.ts";

const PORT = 4141;

function shippedAdapter(name: string): any {
  return parse(readFileSync(shipped("adapters", `${name}.toml`), "utf8"));
}

/** Gives the world's user an adapter of their own: the shipped one, as `change` leaves it. */
export function editAdapter(world: World, name: string, change: (adapter: any) => void): void {
  const adapter = shippedAdapter(name);
  change(adapter);
  world.write(join(world.home, "adapters", `${name}.toml`), stringify(adapter));
}

/** Makes a plain `omh <harness>` talk to a model on the sandbox's own loopback, and to no host at all. */
export function pointAtStandIn(world: World, name: string): void {
  editAdapter(world, name, (adapter) => {
    const { protocol: _, ...setup } = fill(adapter["stand-in"], { url: `http://127.0.0.1:${PORT}` });
    adapter.always = merged(adapter.always ?? {}, setup);
    for (const key of ["providers", "hosts", "creds", "token", "token-probe", "login"]) delete adapter[key];
  });
}

/** Starts a session with `harness` and the stand-in model in it. Returns a reader of what the model was sent. */
export async function startWithStandIn(world: World, harness: string, script: Script) {
  pointAtStandIn(world, harness);
  await world.ok([harness, "--", "--version"]);
  const serve = `cat >/tmp/script.json; : >/tmp/requests
    setsid node /omh/bin/model.mjs --port ${PORT} --script /tmp/script.json --log /tmp/requests &>/dev/null &
    until curl -s --noproxy '*' -o /dev/null http://127.0.0.1:${PORT}; do kill -0 $!; sleep 0.05; done`;
  await world.sh(serve, [], { input: JSON.stringify(script) });
  return async (): Promise<ModelRequest[]> => {
    const lines = (await world.sh("cat /tmp/requests")).split("\n").filter(Boolean);
    return lines.map((line) => JSON.parse(line)).filter(({ tools }) => tools.length > 0);
  };
}
