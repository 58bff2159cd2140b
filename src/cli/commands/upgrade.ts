import { omhHome } from "../../home/layout.ts";
import { buildImages, harnessesInUse, NO_IMAGES } from "../../init/images.ts";
import { installHome } from "../../profile/install.ts";
import { omhVersion } from "../../profile/shipped-data.ts";
import { fileLines, imageLines } from "../../ui/installation.ts";
import { type DefineCommand, explain } from "../command.ts";

const upgrade: DefineCommand = (command, cli) => {
  explain(
    command,
    "After installing a newer omh: refresh its files in your home, and rebuild",
    "omh upgrade",
    "omh --dry-run upgrade",
  )
    .option("--no-build", "leave the images to the next launch")
    .action(async ({ build }: { build: boolean }) => {
      const { out, reporter, dryRun } = cli;
      const repo = cli.repoIfAny();
      const files = await installHome({ replaceEdited: true, dryRun });
      if (!out.json) for (const line of fileLines(files, omhHome(), dryRun)) out.line(line);
      const built =
        repo && build ? await buildImages(repo, harnessesInUse(repo), reporter, dryRun) : NO_IMAGES;
      const version = omhVersion();
      out.answer({ version, files, ...built, dryRun }, () => [
        ...imageLines(built),
        ...(dryRun && files.length > 0 ? [] : [`Your home has the files of omh ${version}.`]),
      ]);
    });
};

export default upgrade;
