import type { Command } from "commander";
import { plural, printableLine } from "../../core/text.ts";
import { forgetAccepted } from "../../profile/accepted.ts";
import { loadProfile } from "../../profile/profile.ts";
import { setSetting, switchFeature, type Target, unsetSetting } from "../../profile/set.ts";
import { describePending, pendingTrust, trustRepo } from "../../profile/trust.ts";
import { catalogueRows, settingRows } from "../../profile/views.ts";
import { catalogueOf } from "../../session/catalogue.ts";
import { committedInputs } from "../../session/launch/inputs.ts";
import { entryLines, settingLines } from "../../ui/settings.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { printChanges } from "../settings.ts";

const SHARED = ["--shared", "change .omh/settings.toml, which is committed"] as const;

function show(cli: Cli, all: boolean): void {
  const { out } = cli;
  const repo = cli.repo();
  const { features, notices } = loadProfile(repo);
  const settings = settingRows(repo).filter(({ isPattern }) => !isPattern);
  const entries = catalogueRows(repo, catalogueOf(repo));
  const pending = pendingTrust(repo, committedInputs(repo)).map(({ name }) => name);
  out.answer({ root: repo.root, settings, features, entries, pending, notices }, () => [
    ...settingLines(out, settings, "repo", all),
    "",
    ...entryLines(out, entries),
    `features   ${features.join(", ") || "none"}`,
  ]);
  if (out.json) return;
  for (const notice of notices) cli.reporter.notice(notice);
  if (pending.length > 0) {
    cli.reporter.warn(`not accepted: ${printableLine(pending.join(", "))}. To review: omh repo trust`);
  }
}

function defineTrust(command: Command, cli: Cli): void {
  explain(
    command,
    "Review and accept what this repository's committed files ask for",
    "omh repo trust",
    "omh --dry-run repo trust",
  )
    .option("-y, --yes", "do not ask")
    .option("--revoke", "forget all that was accepted in this checkout")
    .action(async ({ yes, revoke }: { yes?: true; revoke?: true }) => {
      const { dryRun } = cli;
      const repo = cli.repo();
      if (revoke) {
        if (!dryRun) await forgetAccepted(repo);
        return cli.out.answer(
          { revoked: true, dryRun },
          () => `${dryRun ? "Would forget" : "Forgot"} what was accepted here.`,
        );
      }
      const accepted = await trustRepo(repo, () => committedInputs(repo), cli.reporter, { dryRun, yes });
      const wasShown = !yes && !dryRun && process.stdin.isTTY && process.stderr.isTTY;
      const title = `${dryRun ? "Would accept" : "Accepted"} ${plural(accepted.length, "committed input")}`;
      cli.out.answer({ accepted, dryRun }, () => {
        if (accepted.length === 0) return "Nothing is waiting to be accepted.";
        return wasShown ? `${title}.` : [`${title}:`, ...describePending(accepted)];
      });
    });
}

const repo: DefineCommand = (command, cli) => {
  const target = (shared?: boolean): Target => ({
    repo: cli.repo(),
    layer: shared ? "committed" : "local",
    dryRun: cli.dryRun,
  });

  explain(
    command,
    "Show or change this checkout's settings",
    "omh repo",
    "omh repo set carry_in .env",
    "omh repo disable memory",
  )
    .option("--all", "show the keys that have their defaults too")
    .action(({ all = false }: { all?: boolean }) => show(cli, all));

  explain(
    command.command("set"),
    "Set a key for you alone, or with --shared for everybody",
    "omh repo set account work",
    'omh repo set --shared checks "npm test"',
  )
    .argument("<key>")
    .argument("<value...>")
    .option(...SHARED)
    .action(async (key: string, words: string[], { shared }: { shared?: true }) =>
      printChanges(cli, [await setSetting(target(shared), key, words)]),
    );

  explain(command.command("unset"), "Remove a key", "omh repo unset account")
    .argument("<key>")
    .option(...SHARED)
    .action(async (key: string, { shared }: { shared?: true }) =>
      printChanges(cli, [await unsetSetting(target(shared), key)]),
    );

  for (const [verb, state] of [
    ["enable", "on"],
    ["disable", "off"],
  ]) {
    explain(
      command.command(`${verb}`),
      `Switch one of omh's features ${state} for this repository`,
      `omh repo ${verb} codegraph`,
    )
      .argument("<feature>", "codegraph, memory or git-notice")
      .action(async (name: string) =>
        printChanges(cli, [await switchFeature(target(true), name, state === "on")]),
      );
  }

  defineTrust(command.command("trust"), cli);
};

export default repo;
