import { plural, printable, printableLine } from "../../core/text.ts";
import { type Fault, nameOf } from "./notebook.ts";
import type { Recalled, Recollection } from "./recall.ts";

const BODY_LETTERS = { match: 4000, linked: 1200 };
const FAULTS_NAMED = 10;

export function captionOf({ note, freshness, via }: Recalled): string {
  const doubt =
    freshness.state !== "fresh" &&
    `${freshness.state === "stale" ? "STALE" : "may be stale"}: ${freshness.reason}`;
  const facts = [note.layer, note.recorded, note.source, via && `linked with [[${via}]]`, doubt];
  return printableLine(`[[${note.key}]] (${facts.filter(Boolean).join("; ")})`);
}

export function faultLines(faults: Fault[]): string[] {
  const named = faults
    .slice(0, FAULTS_NAMED)
    .map((one) => printableLine(`${nameOf(one)} was left out: ${one.fault}`));
  const more = faults.length - named.length;
  return more > 0 ? [...named, `and so were ${more} more, which \`omh memory lint\` lists`] : named;
}

export function nothingFound(searched: number): string {
  return searched === 0
    ? "There are no notes yet."
    : `Nothing matches in ${plural(searched, "note")}. Try other words.`;
}

/** What the model reads. A note is quoted, so that it cannot pass for another's caption. */
export function recallText({ recalled, searched, faults }: Recollection): string {
  const shown = recalled.map((one) => {
    const { body } = one.note;
    const limit = BODY_LETTERS[one.via ? "linked" : "match"];
    const rest = body.length > limit ? `\n(The rest is in /omh/notes/${nameOf(one.note)})` : "";
    const quoted = printable(body.slice(0, limit))
      .replace(/\n{2,}/g, "\n")
      .replace(/^/gm, "> ");
    return `${captionOf(one)}\n${quoted}${rest}`;
  });
  const answer = shown.length > 0 ? shown : [nothingFound(searched)];
  return [...answer, faultLines(faults).join("\n")].join("\n\n").trim();
}
