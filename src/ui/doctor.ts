import { plural } from "../core/text.ts";
import type { Check } from "../doctor/check.ts";
import type { Costs } from "../doctor/cost.ts";
import type { Diagnosis } from "../doctor/doctor.ts";
import type { PlatformReport } from "../doctor/platform/platform.ts";
import { wrapped } from "./facts.ts";
import type { Output } from "./output.ts";
import { headed, table } from "./table.ts";

const MARKS = { pass: ["green", "✓"], fail: ["red", "✗"], skipped: ["dim", "-"] } as const;

function checkLines(out: Output, subject: string, checks: Check[]): string[] {
  const indent = Math.max(...checks.map(({ name }) => name.length)) + 4;
  const rows = checks.flatMap(({ name, status, detail }) => {
    const [style, mark] = MARKS[status];
    const [first = "", ...rest] = wrapped(out, detail, indent).map((line) =>
      out.paint(status === "fail" ? "reset" : "dim", line),
    );
    return [[out.paint(style, `${mark} ${name}`), first], ...rest.map((line) => ["", line])];
  });
  const count = (wanted: string) => checks.filter(({ status }) => status === wanted).length;
  const skipped = count("skipped") > 0 ? `, ${count("skipped")} skipped` : "";
  const verdict =
    count("fail") > 0
      ? out.paint(
          "red",
          `${subject}: ${plural(count("fail"), "check")} failed, ${count("pass")} passed${skipped}`,
        )
      : out.paint("green", `${subject}: ${plural(count("pass"), "check")} passed${skipped}`);
  return [...table(rows), "", verdict];
}

export const diagnosisLines = (out: Output, { harness, checks }: Diagnosis): string[] =>
  checkLines(out, harness, checks);

export function platformLines(out: Output, { facts, checks }: PlatformReport): string[] {
  const rows = Object.entries(facts).map(([name, value]) => [
    out.paint("dim", name),
    out.paint("reset", value),
  ]);
  return [...table(rows), "", ...checkLines(out, "platform", checks)];
}

export function costLines(out: Output, { harness, entries, framing, total, request }: Costs): string[] {
  const figures = ({ bytes, tokens }: Costs["total"]) =>
    [bytes, tokens].map((figure) => figure.toLocaleString("en").padStart(7));
  return [
    ...headed(
      out,
      ["ENTRY", "  BYTES", "~TOKENS", "FEATURE"],
      [
        ...entries.map((entry) => [
          out.paint("reset", `${entry.capability}/${entry.name}`),
          ...figures(entry),
          entry.feature ?? "",
        ]),
        [`${harness}'s text around them`, ...figures(framing)],
        ["total", ...figures(total)].map((cell) => out.paint("bold", cell)),
        ["the whole request", ...figures(request)].map((cell) => out.paint("dim", cell)),
      ],
    ),
    "",
    `This is added to every request that ${harness} sends.`,
    ...(entries.some(({ feature }) => !feature)
      ? ["To leave out an entry of yours: omh unuse <capability> <name>"]
      : []),
    ...(entries.some(({ feature }) => feature)
      ? ["To switch off codegraph, memory or git-notice: omh repo disable <feature>"]
      : []),
  ];
}
