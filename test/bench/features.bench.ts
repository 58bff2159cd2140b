import { Notes, surprise } from "../memory/fixture.ts";
import { pointAtStandIn } from "../support/stand-in.ts";
import { BIN, type World } from "../support/world.ts";
import { manyNotes, sentence } from "./full-home.ts";
import { interleaved, median, ms, timed, timeToPrompt, withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";

async function recallRows(): Promise<string[][]> {
  const notes = new Notes();
  try {
    for (const [path, text] of manyNotes()) notes.write(`local/${path}`, text);
    const { client, call } = await notes.serve();
    const ask = (n: number) =>
      timed(async () => {
        const { text } = await call("recall", { question: sentence(`${n} 2`, 8) });
        if (!text.includes(`[[surprise/n${n}]]`)) throw new Error(`note ${n} was not recalled:\n${text}`);
      });
    const first = await ask(0);
    const times = [];
    for (let n = 1; n <= 40; n++) {
      await call("remember", surprise(`New note ${n}.`));
      times.push(await ask(n));
    }
    await client.close();
    return [
      ["Recall, 10,000 notes, each after a write", ms(median(times)), "50 ms"],
      ["The first recall, which reads them all", ms(first), ""],
    ];
  } finally {
    notes.remove();
  }
}

/** The hook runtime as a whole, for a read of a small file. */
async function hookRow(world: World): Promise<string[]> {
  const script = `/omh/bin/graph update
    call='{"tool_name":"Read","tool_input":{"file_path":"/work/src/m0/f1.ts"}}'
    start=\${EPOCHREALTIME/./}
    for _ in {1..50}; do /omh/bin/hook before-tool <<<"$call"; done
    echo $(((\${EPOCHREALTIME/./} - start) / 50))`;
  return ["Every before-tool hook, with nothing to say", ms(Number(await world.sh(script)) / 1000), "15 ms"];
}

async function idleRow(world: World): Promise<string[]> {
  const script = `hello='{"jsonrpc":"2.0","id":1,"method":"tools/list"}'
    for server in "graph serve" "on-demand memory"; do { echo "$hello"; sleep 30; } | /omh/bin/$server >/dev/null & done
    sleep 25
    for pid in $(pgrep -f '^[^ ]*(bash|node) /omh/bin/(on-demand|graph|memory)'); do cat /proc/$pid/smaps_rollup; done |
      awk '/^Pss:/ { total += $2 } END { print total }'`;
  return ["Memory of both servers when idle", `${(Number(await world.sh(script)) / 1024).toFixed(1)} MB`, ""];
}

async function launchRow(on: World, off: World): Promise<string[]> {
  for (const feature of ["codegraph", "memory"]) await off.ok(["repo", "disable", feature]);
  const launch = (world: World) => () => timeToPrompt(world, [process.execPath, BIN, "--new", "shell"]);
  const [both, neither] = await interleaved(10, launch(on), launch(off));
  return ["New session, both features on / off", `${ms(both)} / ${ms(neither)}`, ""];
}

export default async function (): Promise<string[][]> {
  const recall = await recallRows();
  return withWorld(SMALL, async (world) => {
    const launch = await withWorld(SMALL, (off) => launchRow(world, off));
    pointAtStandIn(world, "claude");
    await world.ok(["--new", "claude", "--", "--version"]);
    return [...recall, launch, await hookRow(world), await idleRow(world)];
  });
}
