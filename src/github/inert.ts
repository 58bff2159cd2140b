import { printable } from "../core/text.ts";
import { mask } from "../secrets/masking/mask.ts";

const ZERO_WIDTH = "\u200b";
const TOKEN = /\b(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})/g;
/** Mentions, markers and slash commands. Bots match these in raw text, so they are broken inside code too. */
const TRIGGER = /(?<![A-Za-z0-9])@(?=\S)|<(?=!--\s*omh)|(?<=^|[\s`])\/(?=omh\b)|^ *\/(?=[a-z-]+(\s|$))/gim;
/** A span that every Markdown parser reads as code: no address before it, and no table cell ends inside it. */
const SPAN_OR_SYNTAX = /((?<=^|\s|^[(*]{1,2}|\s[(*]{1,2})`[^`|]+`(?!`))|[\\`<&[~]/g;
const FENCE = /^\s*(`{3,}|~{3,}(?!~))([^`]*)$/;

function defused(text: string): string {
  return printable(text.replace(/\r\n?/g, "\n"))
    .replace(TOKEN, "[secret]")
    .replace(TRIGGER, `$&${ZERO_WIDTH}`);
}

const escaped = (line: string) => line.replace(SPAN_OR_SYNTAX, (syntax, span) => span ?? `\\${syntax}`);

function fenceFor(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));
}

function fenced(text: string, language = ""): string {
  const fence = fenceFor(text, 3);
  return `\n${fence}${/^\w+$/.test(language) ? language : ""}\n${text}\n${fence}\n`;
}

function block(text: string): string {
  const lines = defused(text).split("\n");
  const out: string[] = [];
  for (let index = 0; index < lines.length; index++) {
    const line = lines[index] ?? "";
    const [, fence, language = ""] = FENCE.exec(line) ?? [];
    if (!fence) {
      out.push(escaped(line));
      continue;
    }
    const first = ++index;
    while (index < lines.length && !FENCE.exec(lines[index] ?? "")?.[1]?.startsWith(fence)) index++;
    out.push(fenced(lines.slice(first, index).join("\n"), language.trim()));
  }
  return out.join("\n").trim();
}

/** The text is cut before it is rendered, since a cut afterwards could leave a fence open. */
function within(limit: number, whole: string, render: (text: string) => string): string {
  const text = mask(whole);
  for (let kept = Math.min(text.length, limit); ; kept = Math.floor(kept * 0.8)) {
    const rendered = render(kept < text.length ? `${text.slice(0, kept).replace(/\p{Cs}$/u, "")}…` : text);
    if (rendered.length <= limit || kept === 0) return rendered;
  }
}

const oneLine = (text: string) => text.replace(/\s+/g, " ").trim();

/** Untrusted text for a body. Lists, emphasis and code survive; mentions, commands, HTML, links and images do not. */
export function inert(text: string, limit = 30_000): string {
  return within(limit, text, block);
}

export function inertLine(text: string, limit = 2000): string {
  return within(limit, oneLine(text), (line) => escaped(defused(line)));
}

/** For a title, which is not Markdown. */
export function inertTitle(text: string): string {
  return within(200, oneLine(text), defused);
}

/** A name, such as a path or a branch, as a code span. */
export function inertName(text: string): string {
  return `\`${inertTitle(text).replace(/[`|]/g, "'") || " "}\``;
}

/** Another program's output, as a code block. */
export function inertOutput(text: string, limit = 4000): string {
  return within(limit, text, (part) => fenced(defused(part).trimEnd()).trim());
}
