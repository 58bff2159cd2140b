import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { settingsJsonSchema, settingsReference } from "../../src/profile/reference.ts";

test("docs/settings.md lists the keys as the code defines them", async () => {
  const page = shipped("docs", "settings.md");
  const [introduction] = readFileSync(page, "utf8").split("-->");
  await expect(`${introduction}-->\n\n${settingsReference()}\n`).toMatchFileSnapshot(page);
});

test("docs/settings.schema.json is the schema of the code's keys", async () => {
  const input = JSON.stringify(settingsJsonSchema(), null, 2);
  const format = ["format", "--stdin-file-path=settings.schema.json"];
  const schema = execFileSync(shipped("node_modules/.bin/biome"), format, {
    input,
    cwd: shipped(),
    encoding: "utf8",
  });
  await expect(schema).toMatchFileSnapshot(shipped("docs", "settings.schema.json"));
});
