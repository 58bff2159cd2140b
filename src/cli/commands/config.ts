import { printableLine } from "../../core/text.ts";
import { editable, editFile, removeEntry } from "../../profile/authoring.ts";
import { layerFile } from "../../profile/layers.ts";
import { requireCapability } from "../../profile/selection.ts";
import { setSetting, type Target, unsetSetting } from "../../profile/set.ts";
import { catalogueRows, settingRows } from "../../profile/views.ts";
import { entryLines, settingLines, shortPath } from "../../ui/settings.ts";
import { type DefineCommand, explain } from "../command.ts";
import { defineMcp, removeAndPrint } from "../config-mcp.ts";
import type { Cli } from "../context.ts";
import { CAPABILITY_HELP, printChanges } from "../settings.ts";

function show({ out }: Cli, all: boolean): void {
  const settings = settingRows(undefined);
  const entries = catalogueRows(undefined);
  const data = {
    file: layerFile(undefined, "yours"),
    settings: settings.filter((row) => !row.isPattern),
    entries,
  };
  out.answer(data, () => [...settingLines(out, settings, "config", all), "", ...entryLines(out, entries)]);
}

const config: DefineCommand = (command, cli) => {
  const target = (): Target => ({ repo: cli.repoIfAny(), layer: "yours", dryRun: cli.dryRun });

  explain(
    command,
    "Show or change your defaults and your catalogue",
    "omh config",
    "omh config set idle_timeout 30m",
    "omh config edit skills review",
  )
    .option("--all", "print every key, with its default")
    .action(async ({ all = false }: { all?: boolean }) => {
      const { out } = cli;
      if (all || out.json || !out.isTerminal || !process.stdin.isTTY) return show(cli, all);
      const { showSettings } = await import("../../ui/screens/settings.tsx");
      await showSettings({ repo: cli.repoIfAny(), dryRun: cli.dryRun, color: out.color });
    });

  explain(command.command("set"), "Set one of your defaults", "omh config set harness.claude.model opus")
    .argument("<key>")
    .argument("<value...>")
    .action(async (key: string, words: string[]) =>
      printChanges(cli, [await setSetting(target(), key, words)]),
    );

  explain(command.command("unset"), "Remove one of your defaults", "omh config unset idle_timeout")
    .argument("<key>")
    .action(async (key: string) => printChanges(cli, [await unsetSetting(target(), key)]));

  explain(
    command.command("edit"),
    "Open your settings or a catalogue entry in your editor, creating it if need be",
    "omh config edit",
    "omh config edit hooks lint",
  )
    .argument("[capability]", CAPABILITY_HELP)
    .argument("[name]")
    .action((capability: string | undefined, name: string | undefined) => {
      const file = editable(capability === undefined ? undefined : requireCapability(capability), name);
      if (!cli.dryRun) editFile(file);
      cli.out.answer({ file: file.path, dryRun: cli.dryRun }, () =>
        cli.dryRun ? `Would open ${shortPath(file.path)}` : `Checked ${shortPath(file.path)}`,
      );
    });

  explain(command.command("rm"), "Remove an entry from your catalogue", "omh config rm skills review")
    .argument("<capability>", CAPABILITY_HELP)
    .argument("<name>")
    .action((word: string, name: string) => {
      const capability = requireCapability(word);
      if (capability === "mcp") return removeAndPrint(cli, name);
      const keptAt = removeEntry(capability, name, cli.dryRun);
      const done = cli.dryRun ? "Would move" : "Moved";
      cli.out.answer(
        { removed: name, keptAt, dryRun: cli.dryRun },
        () => `${done} ${capability}/${printableLine(name)} to ${shortPath(keptAt)}`,
      );
    });

  defineMcp(command.command("mcp"), cli);
};

export default config;
