// Puts values back in the carried files, named as arguments, where the agent has written their marks.
import { readFileSync, writeFileSync } from "node:fs";
import { GUEST } from "../../core/paths.ts";
import { givenMasks } from "../../secrets/masking/given.ts";
import { markFor, unmask } from "../../secrets/masking/marks.ts";

const masks = givenMasks();
for (const file of process.argv.slice(2)) {
  const written = readFileSync(`${GUEST.work}/${file}`);
  // A mark that the user's own file has is text.
  const original = readFileSync(`/omh/carry/${file}`);
  const restored = unmask(
    written,
    masks.filter(({ name }) => !original.includes(markFor(name))),
  );
  if (!restored.equals(written)) writeFileSync(`${GUEST.work}/${file}`, restored);
}
