import { expect, test } from "vitest";
import { buildProgram } from "../../src/cli/program.ts";

/** Every command that help lists, with the words that call it and its own help. */
async function everyCommand() {
  const walk = (command, words: string): { words: string; help: string }[] => {
    let help = "";
    command.configureOutput({
      writeOut: (text) => (help += text),
      getOutHelpWidth: () => 110,
      getOutHasColors: () => false,
    });
    command.outputHelp();
    const below = command
      .createHelp()
      .visibleCommands(command)
      .filter((each) => each.name() !== "help");
    return [{ words, help }, ...below.flatMap((each) => walk(each, `${words} ${each.name()}`))];
  };
  return walk(await buildProgram({}), "omh");
}

test("the help of every command has an example", async () => {
  expect(
    (await everyCommand()).filter(({ help }) => !/Examples:\n +\S/.test(help)).map(({ words }) => words),
  ).toEqual([]);
});

test("docs/commands.md is what the commands say of themselves", async () => {
  const sections = (await everyCommand()).map(({ words, help }) => {
    const level = "#".repeat(Math.min(Math.max(words.split(" ").length, 2), 3));
    const text = help
      .replace(/^ +-h, --help .*\n| +help \[command\] .*\n/gm, "")
      .replace(/^Options:\n(\n|$)/m, "");
    return `${level} ${words}\n\n\`\`\`text\n${text.trim()}\n\`\`\`\n`;
  });
  const heading =
    "# Commands\n\nGenerated from `--help`. To update it: `npm run test:unit -- reference -u`\n";
  await expect([heading, ...sections].join("\n")).toMatchFileSnapshot("../../docs/commands.md");
});
