import { codeOf, type OmhError } from "../core/errors.ts";
import { asOmhError } from "../core/failure.ts";
import { printable } from "../core/text.ts";
import { type ColorChoice, hasAnswered, outputTo } from "../ui/output.ts";
import { COLOR_CHOICES } from "./flags.ts";

/** The failure may be that the flags could not be parsed. */
function colorAskedFor(): ColorChoice {
  const asked = / --color[= ](\w+)/.exec(process.argv.join(" "))?.[1];
  return COLOR_CHOICES.find((choice) => choice === asked) ?? "auto";
}

/** What follows `--` is the harness's. */
function wantsJson(): boolean {
  const end = process.argv.indexOf("--");
  return process.argv.slice(0, end < 0 ? undefined : end).includes("--json");
}

function print({ code, message, evidence, remedy }: OmhError): void {
  // A script reads one document, so a command that has answered says the rest on standard error alone.
  if (wantsJson() && !hasAnswered()) {
    const error = { code, message, remedy: remedy ?? null, evidence };
    outputTo(process.stdout, { color: "never", json: true }).answer({ error }, () => []);
  }
  const err = outputTo(process.stderr, { color: colorAskedFor(), json: false });
  err.line(`${err.paint("red", "omh:")} ${printable(message)}`);
  if (evidence?.trim()) err.line(err.paint("dim", evidence.trimEnd().replace(/^/gm, "  | ")));
  if (remedy) err.line(printable(remedy).replace(/^/gm, "  "));
}

/** The one place where an error becomes a message and an exit code. */
export function exitWithFailure(thrown: unknown): void {
  // The reader of a pipe has seen enough, as `head` soon has.
  if (codeOf(thrown) === "EPIPE") process.exit(141);
  const failure = asOmhError(thrown);
  const { exitCode } = failure;
  try {
    print(failure);
  } catch (error) {
    // With a record of secrets that cannot be read, only that may be said, and its evidence may quote the record.
    const { message, remedy } = asOmhError(error);
    process.stderr.write(printable(`omh: ${message}\n  ${remedy}\n`));
  }
  // A request that is still open must not keep a failed command waiting.
  process.stdout.write("", () => process.stderr.write("", () => process.exit(exitCode)));
}
