import { Option } from "commander";
import { context } from "../../core/context.ts";
import { UsageError } from "../../core/errors.ts";
import { printableLine } from "../../core/text.ts";
import type { Check } from "../../doctor/check.ts";
import { loadAdapter } from "../../harness/adapter.ts";
import { costLines, diagnosisLines, platformLines } from "../../ui/doctor.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { unattendedChecks } from "../jobs/checks.ts";
import { runnerChecks } from "../jobs/cluster.ts";

function failIfAnyDid(checks: Check[]): void {
  if (checks.some(({ status }) => status === "fail")) process.exitCode = 1;
}

async function showDiagnosis(cli: Cli, harness: string | undefined): Promise<void> {
  const { diagnose } = await import("../../doctor/doctor.ts");
  const diagnosis = await diagnose(context().cwd, harness, { dryRun: cli.dryRun }, cli.reporter);
  diagnosis.checks.push(...(await unattendedChecks()));
  diagnosis.checks.push(...(await runnerChecks(cli, diagnosis)));
  cli.out.answer(diagnosis, () => diagnosisLines(cli.out, diagnosis));
  failIfAnyDid(diagnosis.checks);
}

async function showPlatform(cli: Cli, harness: string | undefined): Promise<void> {
  if (harness) throw new UsageError("--platform runs no harness", "Leave it out: omh doctor --platform");
  const { testPlatform } = await import("../../doctor/platform/platform.ts");
  const report = await testPlatform(context().cwd, { dryRun: cli.dryRun }, cli.reporter);
  cli.out.answer(report, () => platformLines(cli.out, report));
  failIfAnyDid(report.checks);
}

async function showCosts(cli: Cli, harness: string | undefined): Promise<void> {
  const { usualHarness } = await import("../../doctor/doctor.ts");
  const { entriesToMeasure, measureCosts } = await import("../../doctor/cost.ts");
  const repo = cli.repo();
  const subject = { repo, adapter: loadAdapter(harness ?? usualHarness(repo)) };
  if (cli.dryRun) {
    const planned = { harness: subject.adapter.name, entries: entriesToMeasure(subject), dryRun: true };
    return cli.out.answer(planned, () => [
      `Would run ${planned.harness} twice against the stand-in model, in a throwaway session, to measure:`,
      ...planned.entries.map(({ capability, name }) => printableLine(`  ${capability}/${name}`)),
    ]);
  }
  const costs = await measureCosts(subject, cli.reporter);
  cli.out.answer(costs, () => costLines(cli.out, costs));
}

const doctor: DefineCommand = (command, cli) => {
  explain(
    command,
    "Prove that your profile reaches the model, with the real harness and no key",
    "omh doctor",
    "omh doctor codex",
    "omh doctor --cost",
    "omh doctor --platform",
  )
    .argument("[harness]", "the harness to examine (default: the one used last here, or claude)")
    .option("--cost", "measure what each entry adds to every request instead")
    .addOption(
      new Option("--platform", "test this machine and its engine instead, for a bug report").conflicts(
        "cost",
      ),
    )
    .action((harness: string | undefined, { cost, platform }: { cost?: true; platform?: true }) => {
      if (platform) return showPlatform(cli, harness);
      return cost ? showCosts(cli, harness) : showDiagnosis(cli, harness);
    });
};

export default doctor;
