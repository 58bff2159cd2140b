import { codeOf, isOmhError, messageOf, OmhError } from "../core/errors.ts";
import { printable } from "../core/text.ts";
import { type ColorChoice, hasAnswered, outputTo } from "../ui/output.ts";
import { COLOR_CHOICES } from "./flags.ts";

const SYSTEM_REMEDIES: Record<string, string> = {
  ENOSPC: "The disk is full. Free some space (omh prune may help), then run the command again.",
  EDQUOT: "Your disk quota is used up. Free some space (omh prune may help), then run the command again.",
  EACCES: "Fix the permissions of that path, then run the command again.",
  EROFS: "That path is read-only. OMH_HOME can name another place for omh's files.",
};

function asOmhError(error: unknown): OmhError {
  if (isOmhError(error)) return error;
  if (messageOf(error).includes("uv_cwd"))
    return new OmhError("file_error", "the current folder has been removed", {
      remedy: "Change to one that is there.",
    });
  const system = codeOf(error) ?? "";
  const remedy = SYSTEM_REMEDIES[system];
  if (remedy)
    return new OmhError(/^E(NOSPC|DQUOT)$/.test(system) ? "disk_full" : "file_error", messageOf(error), {
      remedy,
    });
  return new OmhError("internal_error", `unexpected failure: ${messageOf(error)}`, {
    evidence: error instanceof Error ? error.stack : undefined,
    remedy: "This is a bug in omh. Please report it with the lines above.",
  });
}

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
