import { lstatSync, readFileSync, readlinkSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { type ParseError, parse as parseJsonc, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { ignored } from "../core/debug.ts";
import { isOmhError, messageOf, OmhError, unlessThrown } from "../core/errors.ts";
import type { Tree } from "../core/tree.ts";

/** The most that any one settings, hook, MCP, rule, command or subagent file may hold. */
const MAX_SOURCE_BYTES = 1024 * 1024;

const MAX_DEPTH = 64;

export function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (isOmhError(error)) throw error;
    throw new OmhError("file_error", `cannot read ${path}`, {
      evidence: messageOf(error),
      remedy: "Fix its permissions or move it aside, then run the command again.",
      cause: error,
    });
  }
}

/** What is at `path`, through symlinks. A link to nothing, there or above it, is an error and not an absence. */
export function statSource(path: string): Stats | undefined {
  return reading(path, () => {
    const found = statSync(path, { throwIfNoEntry: false });
    if (found) return found;
    if (lstatSync(path, { throwIfNoEntry: false })) {
      throw new OmhError("file_error", `${path} is a symlink to ${readlinkSync(path)}, which is not there`, {
        remedy: "Restore what it points to, or remove the link.",
      });
    }
    statSource(dirname(path));
    return undefined;
  });
}

export function requireSize(path: string, bytes: number, limit = MAX_SOURCE_BYTES): void {
  if (bytes <= limit) return;
  throw new OmhError(
    "limit_exceeded",
    `${path} is too large: ${bytes} bytes, and the limit is ${limit} (${limit >> 20} MiB)`,
    {
      remedy: "Shorten it, or split it into several entries.",
    },
  );
}

/** A file that a person writes, exactly as it is. */
export function readVerbatim(path: string, limit?: number): string | undefined {
  const stats = statSource(path);
  if (!stats) return undefined;
  if (!stats.isFile()) {
    throw new OmhError("file_error", `${path} is not a file`, {
      remedy: "Move it aside, then run the command again.",
    });
  }
  requireSize(path, stats.size, limit);
  const bytes = reading(path, () => readFileSync(path));
  const text = bytes.toString("utf8");
  if (text.includes("\0") || (text.includes("\ufffd") && !bytes.equals(Buffer.from(text)))) {
    throw new OmhError("invalid_settings", `${path} is not UTF-8 text`, { remedy: "Save it as UTF-8." });
  }
  return text;
}

/** Among other line ends a lone CR is none to Docker, so a Dockerfile that gains one must not read as before. */
export function withoutBomOrCrlf(text: string): string {
  return text.replace(/^\ufeff/, "").replaceAll(text.includes("\n") ? "\r\n" : "\r", "\n");
}

/** A file that a person writes, the same whichever editor saved it. */
export function readSource(path: string, limit?: number): string | undefined {
  const text = readVerbatim(path, limit);
  return text && withoutBomOrCrlf(text);
}

// The line itself is never quoted: these files hold tokens, and errors end up in logs.
export function syntaxError(
  path: string,
  format: string,
  line: number,
  column: number,
  fault: string,
): OmhError {
  return new OmhError("invalid_settings", `${path}:${line}:${column}: not valid ${format}: ${fault}`, {
    remedy: `Fix line ${line}, then run the command again.`,
  });
}

const tooDeep = (path: string) =>
  new OmhError("limit_exceeded", `${path} nests more than ${MAX_DEPTH} deep`, {
    remedy: "Correct it, or move it aside.",
  });

/** Whatever walks a document does so by recursion. */
function shallow<T>(document: T, path: string, depth = 0): T {
  if (typeof document !== "object" || document === null) return document;
  if (depth > MAX_DEPTH) throw tooDeep(path);
  for (const inner of Object.values(document)) shallow(inner, path, depth + 1);
  return document;
}

export function tomlOf(text: string, path: string): Tree {
  try {
    return shallow(parseToml(text), path);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const fault = error.message.replace(/^Invalid TOML document: |\n.*/gs, "");
    throw syntaxError(path, "TOML", error.line, error.column, fault);
  }
}

function jsoncOf(text: string, path: string): unknown {
  const errors: ParseError[] = [];
  let value: unknown;
  try {
    value = parseJsonc(text, errors, { allowTrailingComma: true });
  } catch (error) {
    // It reports every fault but a full stack.
    ignored(error);
    throw tooDeep(path);
  }
  if (!errors[0]) return value;
  const lines = text.slice(0, errors[0].offset).split("\n");
  const fault = printParseErrorCode(errors[0].error).replace(/\B[A-Z]/g, " $&");
  throw syntaxError(path, "JSON", lines.length, (lines.at(-1)?.length ?? 0) + 1, fault.toLowerCase());
}

/** JSON, which may have comments and trailing commas. */
export function jsonOf(text: string, path: string): unknown {
  const plain: unknown = unlessThrown(() => JSON.parse(text));
  const value = plain === undefined ? jsoncOf(text, path) : plain;
  return shallow(value, path);
}

export function readToml(path: string): Tree | undefined {
  const text = readSource(path);
  return text === undefined ? undefined : tomlOf(text, path);
}

export function readJson(path: string, limit?: number): unknown {
  const text = readSource(path, limit);
  return text === undefined ? undefined : jsonOf(text, path);
}
