import { SHELL } from "../../core/session.ts";
import { plural, printableLine } from "../../core/text.ts";
import { loadAdapter } from "../../harness/adapter.ts";
import { omhHome } from "../../home/layout.ts";
import { buildImages, harnessesInUse, likeliestHarness, NO_IMAGES } from "../../init/images.ts";
import { type Initialised, initialise } from "../../init/init.ts";
import { keyOf, spell } from "../../profile/assignments.ts";
import { fileLines, imageLines } from "../../ui/installation.ts";
import { type DefineCommand, explain } from "../command.ts";

function summary(
  { files, stacks, tools, formatHooks, settings, stubs }: Initialised,
  dryRun: boolean,
): string[] {
  const named = tools.map(({ key, version = "" }) => `${key.replace(/.*\//, "")} ${version}`.trim());
  return [
    ...(stacks.length > 0
      ? [
          printableLine(
            `Detected ${stacks.join(", ")}; the image gets ${named.join(", ") || "no more tools"}`,
          ),
        ]
      : []),
    ...formatHooks.map((name) => `The hook ${name} formats each turn's changed files`),
    ...fileLines(files, omhHome(), dryRun),
    ...settings.map(({ path, value }) =>
      printableLine(`${dryRun ? "Would set" : "Set"} ${keyOf(path)} = ${spell(value)}`),
    ),
    ...(stubs.length > 0
      ? [`${dryRun ? "Would note" : "Noted"} ${plural(stubs.length, "document")} for agents to recall`]
      : []),
  ];
}

const init: DefineCommand = (command, cli) => {
  explain(
    command,
    "Write this repository's settings, lay out your catalogue and build images",
    "omh init",
    "omh init codex",
    "omh init --no-build",
  )
    .argument("[harnesses...]", "whose images to build; by default, those that you use")
    .option("--no-build", "leave the images to the first launch")
    .action(async (named: string[], { build }: { build: boolean }) => {
      const { out, reporter, dryRun } = cli;
      const repo = cli.repoIfAny();
      // A mistyped name is refused before anything is written.
      for (const name of named.filter((word) => word !== SHELL)) loadAdapter(name);
      const done = await initialise(repo, reporter, dryRun);
      // A build is slow and may fail, so what was written is said first.
      if (!out.json) for (const line of summary(done, dryRun)) out.line(line);
      const wanted = named.length > 0 || !repo ? named : harnessesInUse(repo);
      const harnesses = wanted.length > 0 ? wanted : [likeliestHarness()];
      const built = repo && build ? await buildImages(repo, harnesses, reporter, dryRun) : NO_IMAGES;
      const next = repo
        ? `Ready. To start: omh ${harnesses[0]}`
        : "This is no git repository. In one, run: omh init";
      out.answer({ ...done, ...built, dryRun }, () => [...imageLines(built), ...(dryRun ? [] : [next])]);
    });
};

export default init;
