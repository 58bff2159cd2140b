import { plural, some } from "../../core/text.ts";
import type { Entry } from "../../overview/entry.ts";
import type { Readers } from "../../overview/readers.ts";
import type { TurnEntry } from "../../work/log.ts";
import { sessionFacts } from "../session-facts.ts";
import { aligned, cut, dim, type Line, patchLines, styled, wrap } from "../spans.ts";
import { ago, unkept } from "../words.ts";

export const SESSION_TABS = ["Summary", "Diff", "Commits", "Network"] as const;
export const JOB_TABS = ["Output", "Details"] as const;

const LABEL_WIDTH = 9;
const VERDICTS = { allowed: "green", blocked: "red", failed: "magenta", masked: "cyan" } as const;
const heading = (text: string): Line => [styled("bold", text)];
const since = (date: string | number) => dim(`${ago(new Date(date).getTime())} ago`);

export function summaryPane(entry: Entry, width: number): Line[] {
  const { work, usage } = entry;
  const facts = [
    ...(usage ? [["said", usage.message?.trim() || "nothing yet"]] : []),
    ...(work ? [["work", work.reason ?? (unkept(work) || work.state)]] : []),
    ...(work?.conflicts.length ? [["conflict", some(work.conflicts)]] : []),
    ...sessionFacts(entry),
  ];
  return factsPane(facts, width);
}

export function factsPane(facts: (string | undefined)[][], width: number): Line[] {
  return facts.flatMap(([label = "", text = ""]) =>
    wrap(text, width - LABEL_WIDTH).map((part, row) => [
      dim((row === 0 ? label : "").padEnd(LABEL_WIDTH)),
      part,
    ]),
  );
}

export function networkPane({ session, blocked }: Entry, readers: Readers): Line[] {
  const rows = readers
    .traffic(session)
    .map(({ host, port, verdict, count, last, why }) => [
      cut([port === 443 ? host : `${host}:${port}`], 40),
      [styled(VERDICTS[verdict], verdict)],
      [plural(count, "time")],
      [since(last)],
      [dim(why)],
    ]);
  if (rows.length === 0) return [[dim("No requests yet.")]];
  return [...(blocked.length > 0 ? [[dim("Press a to allow a blocked host.")]] : []), ...aligned(rows)];
}

export const turnRow = ({ back, subject, date, files }: TurnEntry): Line[] => [
  [`~${back}`],
  [since(date)],
  [dim(plural(files, "file"))],
  [subject],
];

export async function commitsPane({ session }: Entry, readers: Readers): Promise<Line[]> {
  const [{ base, commits, uncommitted }, turns] = await Promise.all([
    readers.log(session),
    readers.turns(session),
  ]);
  const rows = commits.map(({ number, subject, files, landedAs }) => [
    [`${number}`.padStart(2)],
    [landedAs ? styled("green", "kept") : "to keep"],
    [dim(plural(files, "file"))],
    [subject],
  ]);
  return [
    heading(`Commits since ${base}`),
    ...(rows.length > 0 ? aligned(rows) : [[dim("None yet.")]]),
    ...(uncommitted > 0 ? [[dim(`and ${plural(uncommitted, "uncommitted file")}`)]] : []),
    [],
    heading("Turns that changed files"),
    ...(turns.length > 0 ? aligned(turns.map(turnRow)) : [[dim("None yet.")]]),
  ];
}

export async function diffPane({ session }: Entry, readers: Readers): Promise<Line[]> {
  const patch = await readers.patch(session);
  return patch.length > 0 ? patchLines(patch) : [[dim("No changes yet.")]];
}
