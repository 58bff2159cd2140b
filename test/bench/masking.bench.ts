import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { shipped } from "../../src/core/paths.ts";
import { maskRequest } from "../../src/gateway/guest/masking.ts";
import { grantOf } from "../gateway/guest/fixture.ts";
import { interleaved, median, ms, timed, withWorld } from "./measure.ts";
import { LARGE } from "./repositories.ts";

const [VALUES, BYTES, ROUNDS] = [200, 1_000_000, 100];

/** From 6 characters, the shortest that is masked and the slowest to look for, to 44. */
const masks = Array.from({ length: VALUES }, (_, at) => ({
  name: `TOKEN_${at}`,
  text: `${at % 10}${createHash("sha256").update(`${at}`).digest("base64")}`.slice(0, 6 + (at % 39)),
}));
const ENV = masks.map(({ name, text }) => `${name}=${text}\n`).join("");

/** A conversation that has read source files, and last of all `ending`. */
function conversation(ending: string): Buffer {
  const files = readdirSync(shipped("src"), { recursive: true, encoding: "utf8" }).filter((file) =>
    file.endsWith(".ts"),
  );
  const messages: object[] = [];
  const add = (content: string) =>
    messages.push({ role: "user", content: [{ type: "tool_result", content }] });
  for (let size = 0; size < BYTES; size += JSON.stringify(messages.at(-1)).length)
    add(readFileSync(shipped("src", files[messages.length % files.length]), "utf8"));
  add(ending);
  return Buffer.from(JSON.stringify({ model: "m", messages }));
}

async function maskingTime(body: Buffer, expected: number): Promise<string> {
  const [grant, times] = [grantOf({ masks }), [] as number[]];
  for (let round = 0; round < ROUNDS; round++) times.push(await timed(() => maskRequest(grant, body)));
  const { length } = maskRequest(grant, body).names;
  if (length !== expected) throw new Error(`${length} values were masked, not ${expected}`);
  return ms(median(times));
}

export default async function (): Promise<string[][]> {
  const requests = [
    ["Masking a 1 MB request, 200 values, none in it", await maskingTime(conversation(""), 0), "5 ms"],
    ["The same with all 200 in it", await maskingTime(conversation(ENV), VALUES), "5 ms"],
  ];
  return withWorld(LARGE, (plain) =>
    withWorld(LARGE, async (carrying) => {
      carrying.write(".env", ENV);
      await carrying.ok(["repo", "set", "carry_in", ".env"]);
      const both = (args: string[]) => [plain, carrying].map((world) => () => timed(() => world.ok(args)));
      const launch = ["--new", "shell", "-c", "true"];
      await plain.ok(launch);
      const [first, again] = [
        [await both(launch)[0](), await both(launch)[1]()],
        await interleaved(5, ...both(launch)),
      ];
      const rejoin = await interleaved(9, ...both(launch.slice(1)));
      const row = (work: string, [without, withThem]: number[]) => [
        work,
        `${ms(withThem)}, against ${ms(without)}`,
        "",
      ];
      return [
        ...requests,
        row("First session that carries 200 values, large", first),
        row("A later session", again),
        row("A rejoin", rejoin),
      ];
    }),
  );
}
