// What a home holds after long use.
import { createHash } from "node:crypto";
import { join } from "node:path";
import Database from "libsql";
import { topic } from "../memory/fixture.ts";
import type { World } from "../support/world.ts";

const numbers = (count: number) => Array.from({ length: count }, (_, index) => index);

/** 200 skills and 20 MCP servers. */
export function addLargeProfile(world: World): void {
  for (const index of numbers(200)) {
    const folder = join(world.home, "skills", `skill-${index}`);
    world.write(
      join(folder, "SKILL.md"),
      `---\nname: skill-${index}\ndescription: Task ${index}\n---\n${"A step.\n".repeat(400)}`,
    );
    world.write(join(folder, "scripts", "run.sh"), "true\n");
  }
  const servers = numbers(20).map((index) => [`server-${index}`, { command: "cat", env: { N: `${index}` } }]);
  world.write(join(world.home, "mcp.json"), JSON.stringify({ mcpServers: Object.fromEntries(servers) }));
}

/** Words as unevenly common as a language's, the same on every run. */
export function sentence(seed: string, length: number): string {
  const bytes = createHash("shake256", { outputLength: length * 2 })
    .update(seed)
    .digest();
  const word = (rank: number) => [...`${rank}`].map((digit) => "bakodumife"[Number(digit)]).join("r");
  return `${numbers(length)
    .map((at) => word(Math.floor(20 * 1000 ** (bytes.readUInt16BE(at * 2) / 65536))))
    .join(" ")}.`;
}

/** 10,000 notes, by their paths in a layer. Line 2 of note `n` is `sentence("n 2", 14)`. */
export function manyNotes(): [path: string, text: string][] {
  const body = (n: number) =>
    numbers(5)
      .map((line) => sentence(`${n} ${line}`, 14))
      .join(" ");
  return numbers(10_000).map((n) => [`surprise/n${n}.md`, topic(`surprise/n${n}`, body(n))]);
}

/** Makes 100,000 copies of the first job. */
export function addManyJobs(world: World): void {
  const store = new Database(join(world.home, "jobs", "jobs.db"), { timeout: 10_000 });
  store.exec(`WITH RECURSIVE copies (number) AS (SELECT 1000 UNION ALL SELECT number + 1 FROM copies LIMIT 100000)
    INSERT INTO jobs (number, data)
    SELECT copies.number, json_set(data, '$.id', 'j' || copies.number, '$.root_job_id', 'j' || copies.number)
    FROM copies, jobs WHERE jobs.number = 1`);
  store.close();
}
