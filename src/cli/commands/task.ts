import { dismissTask } from "../../jobs/control.ts";
import { repoNamed } from "../../jobs/store/repos.ts";
import { listTasks } from "../../jobs/store/tasks.ts";
import { viewOfTask } from "../../jobs/view.ts";
import { taskLines } from "../../ui/jobs.ts";
import { type DefineCommand, explain } from "../command.ts";
import { limitOption, repoOption, storeToRead } from "../jobs/options.ts";

const taskCommand: DefineCommand = (command, cli) => {
  explain(command, "See how far each of the agents' changes has got", "omh task list");

  explain(command.command("list").alias("ls"), "List the tasks", "omh task list --repo .")
    .addOption(repoOption())
    .addOption(limitOption(50))
    .action(async ({ repo, limit }) => {
      const store = await storeToRead();
      const tasks = listTasks(store, { repo: await repoNamed(store, repo), limit }).map(viewOfTask);
      cli.out.answer({ tasks }, () =>
        tasks.length > 0 ? taskLines(cli.out, tasks) : "No tasks. Each omh agent implement starts one.",
      );
    });

  explain(
    command.command("dismiss"),
    "Close a task, so that its worktree can be reclaimed. Its branch stays",
    "omh task dismiss t7",
  )
    .argument("<task>")
    .addOption(repoOption("where, if not here"))
    .action(async (id: string, { repo: word }) => {
      const store = await storeToRead();
      const repo = (await repoNamed(store, word)) ?? cli.repo();
      const task = store.transaction(() => dismissTask(store, repo, id), cli.dryRun);
      cli.out.answer(viewOfTask(task), () => `${task.id} ${cli.dryRun ? "would be" : "is"} dismissed.`);
    });
};

export default taskCommand;
