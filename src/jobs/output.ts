import { appendFileSync, closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { unlessThrown } from "../core/errors.ts";
import { makeDirectory, readText } from "../core/files.ts";
import { isTree } from "../core/tree.ts";
import { inHome } from "../home/layout.ts";
import { clipped, type Redact } from "./redact.ts";

/** What the harness said and did, redacted and readable. Only the worker writes it. */
export const outputFile = (job: string): string => inHome.jobOutput(`${job}.log`);

const LONGEST_ENTRY = 4000;
const LARGEST_LOG = 2 << 20;
const RECENT = 16;

const TOLD = [
  "text",
  "command",
  "cmd",
  "file_path",
  "filePath",
  "content",
  "aggregated_output",
  "output",
  "error",
  "errorMessage",
  "message",
];
const DEEPEST = 6;

function wordsIn(value: unknown, depth: number): string[] {
  if (depth > DEEPEST) return [];
  if (Array.isArray(value)) return value.flatMap((item) => wordsIn(item, depth + 1));
  if (!isTree(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => {
    if (typeof item !== "string") return wordsIn(item, depth + 1);
    return TOLD.includes(key) && item.trim()
      ? `${/^(command|cmd)$/.test(key) ? "$ " : ""}${item.trim()}`
      : [];
  });
}

/** The words in one line of a harness's JSON output, whichever harness it is. */
function wordsOf(line: string): string[] {
  const words = unlessThrown(() => {
    const record = JSON.parse(line);
    return /_(update|delta)$/.test(record.type) ? [] : wordsIn(record, 0);
  });
  return words ?? (line.trim() ? [line] : []);
}

/** Adds the words in a turn's lines to a job's output, until that is full. A turn that is read again adds only what is new. */
export function printerFor(job: string, turn: string, redact: Redact): (lines: string[]) => void {
  const file = outputFile(job);
  const heading = `[turn ${turn}]\n`;
  const before = Buffer.from(readText(file) ?? "");
  let position = before.includes(heading) ? before.indexOf(heading) : before.length;
  let recent: string[] = [];
  const add = (text: string) => {
    const bytes = Buffer.from(text);
    const news = bytes.subarray(Math.max(0, before.length - position));
    if (news.length > 0) appendFileSync(file, news, { mode: 0o600 });
    position += bytes.length;
  };
  // Harnesses repeat a message as it starts, ends and is summed up.
  const isNews = (entry: string) => {
    if (recent.includes(entry)) return false;
    recent = [entry, ...recent].slice(0, RECENT);
    return true;
  };
  makeDirectory(dirname(file));
  add(heading);
  return (lines) => {
    if (position > LARGEST_LOG) return;
    const entries = lines.flatMap(wordsOf).filter(isNews);
    add(entries.map((entry) => `${clipped(redact(entry), LONGEST_ENTRY)}\n`).join(""));
    if (position > LARGEST_LOG) add("[omh keeps no more of this job's output]\n");
  };
}

/** The whole lines from byte `from` on, and where to read next. A negative `from` counts from the end. */
export function readOutput(job: string, from = 0): { text: string; next: number } {
  if (!existsSync(outputFile(job))) return { text: "", next: 0 };
  const descriptor = openSync(outputFile(job), "r");
  try {
    const { size } = fstatSync(descriptor);
    const start = from < 0 ? Math.max(0, size + from) : from;
    const bytes = Buffer.alloc(Math.max(0, size - start));
    const end = bytes.subarray(0, readSync(descriptor, bytes, 0, bytes.length, start)).lastIndexOf("\n") + 1;
    return { text: bytes.toString("utf8", 0, end), next: start + end };
  } finally {
    closeSync(descriptor);
  }
}
