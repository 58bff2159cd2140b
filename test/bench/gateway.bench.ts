import { createServer } from "node:net";
import { finish, startExec } from "../../src/engine/exec.ts";
import { COMPANY_CA, Servers } from "../gateway/servers.ts";
import { holdings, testEngine } from "../support/teardown.ts";
import type { World } from "../support/world.ts";
import { median, ms, run, withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";

const MEGABYTES = 2000;
const STREAMS = 200;
const ROUNDS = 200;

/** Runs on the host and in the sandbox alike: milliseconds to the first byte of each of a run of requests. */
const firstBytes = (url: string, key: string) =>
  `curl -s -o /dev/null -w '%{time_starttransfer}\\n' -H "x-api-key: ${key}" -d '{"model":"m"}' '${url}/v1/messages?n=[1-${ROUNDS}]'`;
const medianOf = (output: string) =>
  median((output.match(/[\d.]+/g) ?? []).map((seconds) => Number(seconds) * 1000));

async function peakMemory(world: World): Promise<string> {
  const gateway = (await holdings(world.home)).containers.find(
    ({ labels }) => labels["omh.kind"] === "gateway",
  );
  const command = ["sh", "-c", "grep -e VmHWM -e RssFile /proc/$(pgrep -x node)/status"];
  const { stdout } = await finish(await startExec(await testEngine(), gateway!.id, command, {}));
  const [peak, shared] = (stdout.match(/\d+/g) ?? []).map((kilobytes) =>
    Math.round(Number(kilobytes) / 1024),
  );
  return `${peak} MB, of which ${shared} MB is Node's own shared code`;
}

export default async function (): Promise<string[][]> {
  const servers = new Servers();
  const block = Buffer.alloc(1_000_000);
  const bulk = await servers.listen(
    createServer(async (socket) => {
      for (let sent = 0; sent < MEGABYTES; sent++)
        await new Promise((resolve) => socket.write(block, resolve));
      socket.end();
    }),
  );
  const waiting: (() => void)[] = [];
  const api = await servers.web(
    ({ url }, response) => {
      if (!url?.includes("stream")) return response.end();
      response.write("first\n");
      if (waiting.push(() => response.end("last\n")) === STREAMS) for (const end of waiting) end();
    },
    ["127.0.0.1"],
  );
  return withWorld(SMALL, async (world) => {
    const ca = `${world.userHome}/company.pem`;
    world.write(ca, COMPANY_CA);
    Object.assign(world.env, { ANTHROPIC_API_KEY: "sk-made-up", ANTHROPIC_BASE_URL: api.url });
    await world.ok(["config", "set", "ca_cert", ca]);
    await world.ok(["allow", `localhost:${bulk}`]);
    await world.ok(["claude", "--version"]);

    const viaProxy = "export no_proxy= NO_PROXY=;";
    const direct = medianOf(
      await run(world, ["sh", "-c", `${firstBytes(api.url, "k")} --noproxy '*' --cacert ${ca}`]),
    );
    const through = medianOf(await world.sh(`${viaProxy} ${firstBytes(api.url, "$ANTHROPIC_API_KEY")}`));
    const pull = `socat -u -b 131072 PROXY:127.0.0.1:localhost:${bulk},proxyport=38128 - >/dev/null`;
    const seconds = Number(await world.sh(`TIMEFORMAT=%R; { time ${pull}; } 2>&1`));
    const streams = `curl -sZ --parallel-immediate --parallel-max ${STREAMS} -m 60 -H "x-api-key: $ANTHROPIC_API_KEY" -d {}`;
    const ended = await world.sh(
      `${viaProxy} ${streams} '${api.url}/v1/messages?stream=[1-${STREAMS}]' | grep -c last`,
    );
    return [
      ["Gateway, added to a model's first byte", ms(through - direct), "5 ms"],
      ["Gateway, through a tunnel", `${(MEGABYTES / seconds).toFixed(0)} MB/s`, "200 MB/s"],
      ["Gateway, model streams at once", ended.trim(), `${STREAMS}`],
      ["Gateway, peak memory over all that", await peakMemory(world), "80 MB"],
    ];
  }).finally(() => servers.close());
}
