import { digest } from "../core/digest.ts";
import { splitFrontMatter } from "../core/front-matter.ts";
import type { Repo } from "../core/session.ts";
import { printable } from "../core/text.ts";
import { readUntrusted } from "../core/untrusted.ts";
import { textOf } from "../git/raw.ts";
import { gitFields, usersRepo } from "../git/run.ts";
import { openNotebook } from "./consult.ts";
import { presentIn } from "./launch/stage.ts";
import { keyTemplates } from "./launch/templates.ts";
import { writeFile } from "./store/files.ts";
import { fillKey, isKey, pathKeyOf } from "./store/key.ts";
import { renderNote, today } from "./store/note.ts";
import { pinned } from "./store/trigger.ts";

const MAX_STUBS = 200;
const DOCUMENT = /^100\d+ \w+ 0\t((?:(?:docs?|adrs?)\/\P{Cc}+|[^/\p{Cc}]+)\.mdx?)$/iu;
/** Rules reach the model anyway, and the others explain nothing. */
const NOT_WORTH_IT = /^(AGENTS|CLAUDE|GEMINI|CHANGELOG|LICEN[CS]E|CODE_OF_CONDUCT)\./i;

function summaryOf(path: string, text: string): string {
  const prose = splitFrontMatter(text)
    .body.replace(/^```[\s\S]*?^```/gm, "")
    .replaceAll("[[", "[ [");
  const headings = [...prose.matchAll(/^#{1,3} +(.+)/gm)].map(([, title = ""]) => `- ${title.slice(0, 100)}`);
  const opening = prose.split(/\n\s*\n/).find((paragraph) => /^\p{L}/u.test(paragraph.trim()));
  const parts = [
    `The document ${path} covers this.`,
    opening?.trim().slice(0, 400),
    headings.slice(0, 40).join("\n"),
  ];
  return printable(parts.filter(Boolean).join("\n\n")).trim();
}

/** It holds the text's digest, which tells a stub that somebody has edited from one that omh may rewrite. */
const sourceOf = (body: string) => `omh init ${digest(body, 8)}`;

/** Gives each of the project's documents a local note, so that recall can point at it. Returns the keys written. */
export async function stubDocuments(repo: Repo, dryRun: boolean): Promise<string[]> {
  const [template, present, { notes, layers }] = [
    keyTemplates(repo).stub,
    presentIn(repo),
    openNotebook(repo),
  ];
  const entries = await gitFields(usersRepo(repo), ["ls-files", "-z", "--stage", "--full-name"]);
  const paths = entries
    .flatMap((entry) => DOCUMENT.exec(textOf(entry))?.[1] ?? [])
    .filter((path) => !NOT_WORTH_IT.test(path));
  return paths.slice(0, MAX_STUBS).flatMap((path) => {
    const key = fillKey(template, "path", pathKeyOf(path));
    const text = readUntrusted(repo.root, path)?.toString();
    if (!text?.trim() || !isKey(key)) return [];
    const [body, invalidated_by] = [summaryOf(path, text), pinned(`file:${path}`, present)];
    const old = notes.find((note) => note.key === key);
    const isOutdated =
      old?.layer === "local" && old.source === sourceOf(old.body) && old.invalidated_by !== invalidated_by;
    if (old && !isOutdated) return [];
    const note = renderNote(
      { key, type: "stub", source: sourceOf(body), recorded: today(), invalidated_by },
      body,
    );
    return dryRun || writeFile(layers.local, old?.file ?? `${key}.md`, note, isOutdated) ? key : [];
  });
}
