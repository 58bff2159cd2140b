import { interleaved, ms, run, timed, withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";

const SERVER = `require("http").createServer((_, r) => r.end("ok")).listen(4500, () => require("fs").writeFileSync("/tmp/up", ""))`;

export default function (): Promise<string[][]> {
  return withWorld(SMALL, async (world) => {
    await world.sh(`setsid node -e '${SERVER}' >/dev/null 2>&1 & until [ -e /tmp/up ]; do sleep 0.05; done`);
    const url = (await world.ok(["s", "port", "4500"])).trim();
    const { alias, config } = await world.json(["s", "attach"]);
    const [fresh, kept, ssh] = await interleaved(
      9,
      () => timed(() => run(world, ["curl", "-s", url])),
      () => timed(async () => (await fetch(url)).text()),
      () => timed(() => run(world, ["ssh", "-F", config, alias, "true"])),
    );
    return [
      ["A forwarded request, on a new connection", ms(fresh), ""],
      ["A forwarded request, on an open one", ms(kept), ""],
      ["A command over SSH", ms(ssh), ""],
    ];
  });
}
