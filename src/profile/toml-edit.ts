import { patch } from "@decimalturn/toml-patch";
import { parse, stringify } from "smol-toml";
import { ignored } from "../core/debug.ts";
import { OmhError } from "../core/errors.ts";
import { isTree, type Tree } from "../core/tree.ts";
import { type Assignment, assign, keyOf, valueAt } from "./assignments.ts";
import { tomlOf } from "./source.ts";

const STRING_OR_COMMENT = /"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*/gs;

function commentsIn(text: string): { comment: string; at: number }[] {
  const found = [...text.matchAll(STRING_OR_COMMENT)].filter(([token]) => token.startsWith("#"));
  return found.map(({ 0: comment, index }) => ({ comment: comment.trimEnd(), at: index }));
}

/** `patch` removes a value's comments with the value. They are the user's words, so they go back where it was. */
function withCommentsOf(before: string, after: string): string {
  const kept = commentsIn(after).map(({ comment }) => comment);
  const lost = commentsIn(before).filter(
    ({ comment }) => !kept.includes(comment) || !kept.splice(kept.indexOf(comment), 1),
  );
  if (lost.length === 0) return after;
  const [old, lines] = [before.split("\n"), after.split("\n")];
  const firstChange = lines.findIndex((line, index) => line !== old[index]);
  return lines.toSpliced(firstChange, 0, ...lost.map(({ comment }) => comment)).join("\n");
}

function parsed(text: string): Tree | undefined {
  try {
    return parse(text);
  } catch (error) {
    ignored(error);
    return undefined;
  }
}

/** A file's first key, or a new table's, goes at the end, as a person would write it. */
function appended(text: string, { path, value }: Assignment): string {
  const row = patch("", { [path.at(-1) ?? ""]: value }, FORMAT);
  if (path.length === 1) return text.replace(/[^\n]$/, "$&\n") + row;
  return `${text.trimEnd()}\n\n[${keyOf(path.slice(0, -1))}]\n${row}`.trimStart();
}

const FORMAT = { bracketSpacing: false, inlineTableStart: 0 };

function canonical(value: unknown): unknown {
  if (!isTree(value)) return Array.isArray(value) ? value.map(canonical) : value;
  const entries = Object.entries(value).map(([name, inner]) => [name, canonical(inner)] as const);
  const filled = entries.filter(([, inner]) => !isTree(inner) || Object.keys(inner).length > 0);
  return Object.fromEntries(filled.sort(([one], [other]) => (one < other ? -1 : 1)));
}

/** `text` with one value set, or removed if it is undefined. Comments and layout stay. */
export function withValue(text: string, change: Assignment, file: string): string {
  const { path, value } = change;
  const document = tomlOf(text, file);
  const parent = valueAt(document, path.slice(0, -1));
  const meaning = (table: Tree | undefined) => table && stringify(canonical(table));
  const before = meaning(document);
  const isEmpty = Object.keys(document).length === 0;
  if (value !== undefined) assign(document, path, value);
  else if (isTree(parent)) delete parent[path.at(-1) ?? ""];
  const wanted = meaning(document);
  if (wanted === before) return text;

  const attempts = [
    ...(parent === undefined || isEmpty ? [() => appended(text, change)] : []),
    () => withCommentsOf(text, patch(text, document, FORMAT)),
  ];
  for (const attempt of attempts) {
    const edited = attempt().replace(/[^\n]$/, "$&\n");
    if (meaning(parsed(edited)) === wanted) return edited;
  }
  throw new OmhError(
    "invalid_settings",
    `cannot change ${keyOf(path)} in ${file} without changing something else`,
    {
      remedy: "The file is as it was. Make this change in an editor.",
    },
  );
}
