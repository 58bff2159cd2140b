import { explainName } from "../../profile/why.ts";
import { catalogueOf } from "../../session/catalogue.ts";
import { factLines } from "../../ui/facts.ts";
import { type DefineCommand, explain } from "../command.ts";

const why: DefineCommand = (command, cli) => {
  explain(
    command,
    "Explain a setting, or who put something in the sandbox and why",
    "omh why codegraph",
    "omh why carry_in",
  )
    .argument("<name>")
    .action((query: string) => {
      const { out } = cli;
      const repo = cli.repoIfAny();
      const found = explainName(repo, query, () => catalogueOf(repo));
      const answers = found.map(({ facts, ...rest }) => ({
        ...rest,
        facts: facts.map(([label, text]) => ({ label, text })),
      }));
      out.answer({ answers }, () =>
        found.flatMap(({ name, kind, verdict, facts }, index) => [
          ...(index > 0 ? [""] : []),
          `${out.paint("bold", name)}${kind === "setting" || verdict === "rejected" ? "" : ` (${kind})`}: ${verdict}`,
          ...factLines(out, facts, "  "),
        ]),
      );
    });
};

export default why;
