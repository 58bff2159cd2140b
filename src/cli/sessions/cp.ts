import { copy, guestPath } from "../../access/copy.ts";
import { UsageError } from "../../core/errors.ts";
import { printableLine } from "../../core/text.ts";
import { findSession } from "../../session/records.ts";
import { type DefineCommand, explain } from "../command.ts";

/** Outside /work, so that a screenshot does not end up in a commit. */
const INBOX = ":/tmp/";

function inSandbox(word: string): { id: string | undefined; path: string } | undefined {
  const [, id, path] = /^(s\d{2,})?:(.*)$/s.exec(word) ?? [];
  return path === undefined ? undefined : { id, path: guestPath(path) };
}

const cp: DefineCommand = (command, cli) => {
  explain(
    command,
    "Copy a file or folder into or out of a sandbox",
    "omh s cp shot.png",
    "omh s cp data.csv :test/fixtures/",
    "omh s02 cp :coverage/report.html .",
  )
    .argument("<from>", "a path; one in the sandbox begins with : or s02:")
    .argument("[to]", "by default /tmp in the sandbox, or the current folder")
    .option("-f, --force", "replace a file that is already there")
    .action(async (from: string, given: string | undefined, { force = false }: { force?: boolean }) => {
      const source = inSandbox(from);
      const to = given ?? (source ? "." : INBOX);
      const target = inSandbox(to);
      const inside = source ?? target;
      if (!inside || (source && target)) {
        throw new UsageError(
          "exactly one of the two paths must be in the sandbox, and begin with a colon",
          "In: omh s cp shot.png :/tmp/\nOut: omh s cp :report.html .",
        );
      }
      const session = findSession(cli.repo(), inside.id ?? cli.namedSession);
      if (cli.namedSession && cli.session().id !== session.id) {
        throw new UsageError(`${cli.namedSession} and ${session.id} are two sessions`, "Name one of them.");
      }
      const paths = { outward: Boolean(source), from: source?.path ?? from, to: target?.path ?? to };
      const copied = await copy(session, { ...paths, force, dryRun: cli.dryRun }, cli.reporter);
      for (const name of copied.skipped) {
        cli.reporter.warn(
          `left out ${printableLine(name)}: links, special files and .git stay in the sandbox`,
        );
      }
      cli.out.answer(copied, () => `${cli.dryRun ? "would copy to " : ""}${printableLine(copied.to)}`);
    });
};

export default cp;
