// npm run bench [-- name...]: runs the *.bench.ts files here, or those named, one after another.
import { readdirSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { table } from "../../src/ui/table.ts";
import { testEngine } from "../support/teardown.ts";

const FIRST = ["sessions", "git"];
const all = readdirSync(import.meta.dirname).flatMap((file) => /^(.+)\.bench\.ts$/.exec(file)?.[1] ?? []);
const named = process.argv.slice(2);
const names = named.length > 0 ? named : [...new Set([...FIRST, ...all])];

const { description } = (await testEngine()).facts;
console.log(
  `${availableParallelism()} x ${cpus()[0]?.model}, Node ${process.versions.node}, ${description}. Medians.`,
);
for (const name of names) {
  const { default: measure, columns = ["MEASURED", "TARGET"] } = await import(`./${name}.bench.ts`);
  console.log(`\n${table([[name.toUpperCase(), ...columns], ...(await measure())]).join("\n")}`);
}
