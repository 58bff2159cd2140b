import { context } from "../../core/context.ts";
import { printableLine } from "../../core/text.ts";
import { loadAdapter } from "../../harness/adapter.ts";
import { costLines, diagnosisLines } from "../../ui/doctor.ts";
import { type DefineCommand, explain } from "../command.ts";
import { unattendedChecks } from "../jobs/checks.ts";
import { runnerChecks } from "../jobs/cluster.ts";

const doctor: DefineCommand = (command, cli) => {
  explain(
    command,
    "Prove that your profile reaches the model, with the real harness and no key",
    "omh doctor",
    "omh doctor codex",
    "omh doctor --cost",
  )
    .argument("[harness]", "the harness to examine (default: the one used last here, or claude)")
    .option("--cost", "measure what each entry adds to every request instead")
    .action(async (harness: string | undefined, { cost }: { cost?: true }) => {
      const { diagnose, usualHarness } = await import("../../doctor/doctor.ts");
      if (!cost) {
        const diagnosis = await diagnose(context().cwd, harness, { dryRun: cli.dryRun }, cli.reporter);
        diagnosis.checks.push(...(await unattendedChecks()));
        diagnosis.checks.push(...(await runnerChecks(cli, diagnosis)));
        cli.out.answer(diagnosis, () => diagnosisLines(cli.out, diagnosis));
        if (diagnosis.checks.some(({ status }) => status === "fail")) process.exitCode = 1;
        return;
      }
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
    });
};

export default doctor;
