import { Option } from "commander";
import { context } from "../../core/context.ts";
import { OmhError } from "../../core/errors.ts";
import { printable } from "../../core/text.ts";
import { defaultApi } from "../../github/hosts.ts";
import { parseSlug } from "../../github/slug.ts";
import { type BugReport, draftBugReport } from "../../jobs/report/bug.ts";
import { requireJob } from "../../jobs/store/jobs.ts";
import { apiOfRemote } from "../../pulls/remote.ts";
import { type DefineCommand, explain } from "../command.ts";
import type { Cli } from "../context.ts";
import { storeToRead } from "../jobs/options.ts";

interface Options {
  job: string;
  create?: true;
  yes?: true;
  to?: string;
}

const shown = ({ title, labels, body }: BugReport) =>
  printable(`# ${title}\nLabels: ${labels.join(", ")}\n\n${body}`);

/** The host is that of the job's own repository, unless the report goes to another. */
async function apiFor({ job, to }: Options): Promise<URL> {
  if (to !== undefined) return defaultApi(context().env);
  return apiOfRemote(requireJob(await storeToRead(), job).repo);
}

async function file({ out, reporter }: Cli, report: BugReport, options: Options): Promise<void> {
  const { job, yes } = options;
  const { repo, ...draft } = report;
  if (!repo) {
    throw new OmhError("no_remote", `the repository of ${job} is not on GitHub`, {
      remedy: `Say where to file it: omh report bug --job ${job} --create --to owner/repo`,
    });
  }
  if (!yes && !(await reporter.confirm(`${shown(report)}\n\nFile this in ${repo}?`))) {
    throw new OmhError("needs_consent", `nothing was filed in ${repo}`, {
      remedy: `Read it first (omh report bug --job ${job} --preview), then add --yes.`,
    });
  }
  const { connectGitHub } = await import("../../github/connect.ts");
  const { findOrCreateIssue } = await import("../../github/issues.ts");
  const issue = await findOrCreateIssue(await connectGitHub(await apiFor(options)), repo, draft);
  out.answer(issue, () => printable(`${issue.created ? "created" : "existing"} issue: ${issue.url}`));
}

const reportCommand: DefineCommand = (command, cli) => {
  explain(command, "Write up a job that went wrong", "omh report bug --job j7 --preview");
  explain(
    command.command("bug"),
    "Show or file a redacted report on a failed, blocked or cancelled job",
    "omh report bug --job j7 --preview",
    "omh report bug --job j7 --create --yes",
  )
    .requiredOption("--job <id>", "the job to report")
    .addOption(new Option("--preview", "show it and send nothing (the default)").conflicts("create"))
    .option("--create", "file it on GitHub, unless an open issue has the same fault")
    .option("--to <owner/repo>", "where to file it (default: the job's repository)")
    .option("--yes", "do not ask first")
    .action(async (options: Options) => {
      const draft = await draftBugReport(await storeToRead(), options.job);
      const report = { ...draft, repo: options.to === undefined ? draft.repo : parseSlug(options.to) };
      if (options.create && !cli.dryRun) return file(cli, report, options);
      cli.out.answer(report, () => shown(report));
      if (report.repo) cli.reporter.notice(`nothing was sent. --create files this in ${report.repo}`);
    });
};

export default reportCommand;
