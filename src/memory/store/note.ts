import { isoNow } from "../../core/context.ts";
import { scalarOf, splitFrontMatter } from "../../core/front-matter.ts";
import { isKey } from "./key.ts";
import { parseTrigger, TRIGGER_FORMS, type Trigger } from "./trigger.ts";

const FORMAT = 1;
const TYPES = ["surprise", "topic", "stub"] as const;
const REQUIRED = ["key", "type", "source", "recorded"];
const FIELDS = [...REQUIRED, "invalidated_by", "format"];

export const SECTIONS = ["Expected", "Observed", "Evidence", "Answers"] as const;
export const HEADING = new RegExp(`^## +(${SECTIONS.join("|")})[ \\t]*$`, "gm");

export interface Heading {
  key: string;
  type: (typeof TYPES)[number];
  source: string;
  /** The day, as YYYY-MM-DD. */
  recorded: string;
  invalidated_by?: string | undefined;
}

export interface Note extends Heading {
  body: string;
  trigger: Trigger | undefined;
}

export const today = (): string => isoNow().slice(0, 10);

function isDay(text: string): boolean {
  // February 30 is parsed as a day in March.
  return /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).getUTCDate() === Number(text.slice(-2));
}

function emptySections(body: string): string[] {
  const pieces = body.split(HEADING);
  const filled = pieces.filter((_, at) => at % 2 === 1 && pieces[at + 1]?.trim());
  return SECTIONS.filter((name) => !filled.includes(name));
}

/** Code is passed over: `[[bin]]` in TOML and `[[ -f x ]]` in bash are no links. */
export function linksOf({ body }: Note): string[] {
  if (!body.includes("[[")) return [];
  const prose = body.replace(/^```[\s\S]*?^```|`[^`\n]*`/gm, "");
  return [...new Set([...prose.matchAll(/\[\[([^\s[\]]{1,400})\]\]/g)].map(([, key = ""]) => key))];
}

function faultOf(
  fields: Record<string, string | undefined>,
  unknown: string | undefined,
  body: string,
): string | undefined {
  const { key = "", type, recorded = "", invalidated_by: trigger, format } = fields;
  if (format && format !== `${FORMAT}`) return `it has format ${format}, and this omh reads format ${FORMAT}`;
  if (unknown) return `its front matter has the unknown field ${unknown}`;
  const missing = REQUIRED.filter((name) => !fields[name]);
  if (missing.length > 0) return `its front matter lacks ${missing.join(", ")}`;
  if (!isKey(key)) return "its key is not letters, digits and . _ - in parts joined by /";
  if (!TYPES.some((known) => known === type)) return `its type is not one of ${TYPES.join(", ")}`;
  if (!isDay(recorded)) return "`recorded` is not a real date, as YYYY-MM-DD";
  if (trigger && !parseTrigger(trigger)) return `invalidated_by is not ${TRIGGER_FORMS}`;
  const empty = type === "surprise" ? emptySections(body) : [];
  if (empty.length > 0) return `it has nothing under ${empty.map((name) => `## ${name}`).join(", ")}`;
  return body.trim() ? undefined : "it has no text";
}

export function parseNote(text: string): Note | { fault: string } {
  const markdown = splitFrontMatter(text);
  if (markdown.blocks.size === 0) return { fault: "it has no front matter between two lines of ---" };
  const unknown = [...markdown.blocks.keys()].find((name) => !FIELDS.includes(name));
  const fields: Record<string, string | undefined> = {};
  for (const name of FIELDS) fields[name] = scalarOf(markdown, name);
  const fault = faultOf(fields, unknown, markdown.body);
  if (fault) return { fault };
  const { key, type, source, recorded, invalidated_by } = fields as unknown as Heading;
  const trigger = invalidated_by ? parseTrigger(invalidated_by) : undefined;
  return { key, type, source, recorded, invalidated_by, trigger, body: markdown.body.trim() };
}

export function renderNote(heading: Heading, body: string): string {
  const scalar = (value: string) => (/^\w([\w./@ -]|:\w)*$/.test(value) ? value : JSON.stringify(value));
  const lines = Object.entries(heading).flatMap(([name, value]) =>
    value ? `${name}: ${scalar(value)}` : [],
  );
  return ["---", ...lines, `format: ${FORMAT}`, "---", "", body, ""].join("\n");
}
