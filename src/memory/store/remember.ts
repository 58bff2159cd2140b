import { OmhError } from "../../core/errors.ts";
import { printable } from "../../core/text.ts";
import { listFiles, writeFile } from "./files.ts";
import { fillKey, requireKey, slugOf } from "./key.ts";
import { HEADING, renderNote, SECTIONS, today } from "./note.ts";
import type { Layer } from "./places.ts";
import { type Present, pinned } from "./trigger.ts";

export interface Surprise {
  expected: string;
  observed: string;
  evidence: string;
  /** The questions that the note answers. */
  answers: string[];
  relates_to?: string[] | undefined;
  invalidated_by?: string | undefined;
}

export const IF_EXISTS = ["error", "skip", "suffix", "override"] as const;

export interface RememberOptions {
  source: string;
  template: string;
  present: Present;
  ifExists?: (typeof IF_EXISTS)[number];
  /** What to tell a writer whose key is taken. */
  takenRemedy(key: string): string;
  /** Takes carried credentials out of some text. */
  mask?(text: string): string;
  dryRun?: boolean;
}

export interface Remembered {
  key: string;
  file: string;
  written: boolean;
}

/** A line of the text that looks like one of the note's own headings must not start a section. */
const asSection = (text: string) => printable(text.replace(/\r\n?/g, "\n")).trim().replace(HEADING, "\\$&");
const oneLine = (text: string) => text.replace(/\s+/g, " ").trim();

function bodyOf({ expected, observed, evidence, answers, relates_to = [] }: Surprise): string {
  const questions = answers.map(oneLine).flatMap((question) => (question ? `- ${question}` : []));
  const texts = [expected, observed, evidence, questions.join("\n")].map(asSection);
  const empty = SECTIONS.filter((_, index) => !texts[index]).map((name) => name.toLowerCase());
  if (empty.length > 0) {
    throw new OmhError("invalid_input", `the note has nothing for ${empty.join(", ")}`, {
      remedy: "Say what was expected, what was observed, the evidence, and a question that the note answers.",
    });
  }
  const links = relates_to.map((key) => `[[${requireKey(key.replace(/^\[\[|\]\]$/g, ""))}]]`);
  const sections = SECTIONS.map((name, index) => `## ${name}\n\n${texts[index]}`);
  return [...sections, ...(links.length > 0 ? [`Related: ${links.join(", ")}`] : [])].join("\n\n");
}

export function remember(local: Layer, surprise: Surprise, options: RememberOptions): Remembered {
  const { source, template, present, ifExists = "error", dryRun, mask = (text) => text } = options;
  const body = mask(bodyOf(surprise));
  const invalidated_by = surprise.invalidated_by
    ? pinned(surprise.invalidated_by.trim(), present)
    : undefined;
  const wanted = fillKey(template, "slug", slugOf(mask(surprise.observed)));
  const replace = ifExists === "override";
  for (let count = 1; ; count++) {
    const key = requireKey(count === 1 ? wanted : `${wanted}-${count}`);
    const file = `${key}.md`;
    const text = renderNote({ key, type: "surprise", source, recorded: today(), invalidated_by }, body);
    const written = dryRun
      ? replace || !listFiles(local).files.includes(file)
      : writeFile(local, file, text, replace);
    if (written || ifExists === "skip") return { key, file, written };
    if (ifExists !== "suffix")
      throw new OmhError("already_exists", `the key ${key} is taken`, { remedy: options.takenRemedy(key) });
  }
}
