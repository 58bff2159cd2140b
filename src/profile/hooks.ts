import { OmhError } from "../core/errors.ts";
import { isTree, type Tree } from "../core/tree.ts";
import { textParts } from "./hook-text.ts";
import { didYouMean } from "./suggest.ts";
import { type Entry, HOOK_MOMENTS, type Hook, TOOL_KINDS, type ToolKind } from "./types.ts";

const ACTIONS = ["run", "inject", "refuse"] as const;
const TEXT_FIELDS = ["stack", "when", "capture", ...ACTIONS] as const;
const FIELDS = ["on", "tools", "timeout", ...TEXT_FIELDS];

/** What people bring from a harness's own hook format. */
const OTHER_WORDS = new Map(Object.entries({ event: "on", matcher: "tools", command: "run", hooks: "run" }));

const EXAMPLE = 'A hook looks like {"on": "after-tool", "tools": ["edit"], "run": "make fmt"}';

const LONGEST_TIMEOUT = 590;

type Reject = (fault: string, remedy: string) => never;

function checkFields(fields: Tree, reject: Reject): void {
  const unknown = Object.keys(fields).find((field) => !FIELDS.includes(field));
  if (unknown !== undefined) {
    const ours = OTHER_WORDS.get(unknown);
    const hint = ours ? `That is a harness's word; omh's is \`${ours}\`. ` : didYouMean(unknown, FIELDS);
    reject(`unknown field \`${unknown}\``, `${hint}The fields are ${FIELDS.join(", ")}.`);
  }
  for (const field of TEXT_FIELDS) {
    const value = fields[field];
    if (value !== undefined && (typeof value !== "string" || !value.trim() || value.includes("\0"))) {
      reject(`\`${field}\` must be text that is not empty`, "Fill it in, or remove the field.");
    }
  }
}

/** Web pages put these in copied text. bash takes one for a letter, so a guard's test would never pass. */
function checkSpaces(fields: Tree, reject: Reject): void {
  for (const field of ["when", "run", "capture"]) {
    if (`${fields[field]}`.replace(/'[^']*'|"(?:\\.|[^"\\])*"/gs, "").includes("\u00a0"))
      reject(`\`${field}\` has a no-break space outside quotes`, "Type its spaces again.");
  }
}

function toolsOf({ tools = [] }: Tree, on: Hook["on"], reject: Reject): ToolKind[] {
  if (!Array.isArray(tools) || tools.some((tool) => !TOOL_KINDS.includes(tool))) {
    reject(
      `\`tools\` cannot be ${JSON.stringify(tools)}`,
      `Make it a list of any of ${TOOL_KINDS.join(", ")}.`,
    );
  }
  if (tools.length > 0 && !on.endsWith("-tool")) {
    reject(`\`tools\` means nothing at ${on}`, "Remove `tools`, or set `on` to before-tool or after-tool.");
  }
  return [...new Set(tools)];
}

function actionOf(fields: Tree, on: Hook["on"], reject: Reject): Hook["action"] {
  const [kind, other] = ACTIONS.filter((action) => fields[action] !== undefined);
  if (!kind) reject("a hook does nothing without `run`, `inject` or `refuse`", EXAMPLE);
  if (other) reject(`a hook has one action, not both \`${kind}\` and \`${other}\``, "Make it two hooks.");
  if (fields.capture !== undefined && kind !== "inject") {
    reject("`capture` needs `inject`", "Remove `capture`, or use its output as $OMH_CAPTURE in `inject`.");
  }
  if (kind === "refuse" && on !== "before-tool") {
    reject(`\`refuse\` cannot block anything at ${on}`, "Set `on` to before-tool, or advise with `inject`.");
  }
  const text = String(fields[kind]);
  for (const part of kind === "run" ? [] : textParts(text)) {
    if ("fault" in part) reject(`\`${kind}\` ${part.fault}`, part.remedy);
  }
  return { kind, text };
}

function timeoutOf({ timeout, when, refuse }: Tree, reject: Reject): Pick<Hook, "timeout"> {
  if (timeout === undefined) return {};
  if (!when || !refuse) reject("`timeout` limits only the `when` of a `refuse` hook", "Remove it.");
  if (typeof timeout !== "number" || !Number.isInteger(timeout) || timeout < 1 || timeout > LONGEST_TIMEOUT)
    reject(
      `\`timeout\` cannot be ${JSON.stringify(timeout)}`,
      `Make it whole seconds, from 1 to ${LONGEST_TIMEOUT}.`,
    );
  return { timeout };
}

export function parseHook(name: string, value: unknown, path: string, origin: Entry["origin"]): Hook {
  const reject: Reject = (fault, remedy) => {
    throw new OmhError("invalid_settings", `${path}: ${fault}`, { remedy });
  };
  if (!isTree(value)) reject("a hook must be one JSON object", EXAMPLE);
  checkFields(value, reject);
  checkSpaces(value, reject);
  const on = HOOK_MOMENTS.find((moment) => moment === value.on);
  if (!on) {
    const fault = value.on === undefined ? "`on` is missing" : `\`on\` cannot be ${JSON.stringify(value.on)}`;
    reject(fault, `Set it to one of ${HOOK_MOMENTS.join(", ")}.`);
  }
  const hook: Hook = {
    name,
    origin,
    path,
    on,
    tools: toolsOf(value, on, reject),
    action: actionOf(value, on, reject),
    ...timeoutOf(value, reject),
  };
  for (const field of ["stack", "when", "capture"] as const) {
    if (value[field] !== undefined) hook[field] = String(value[field]);
  }
  return hook;
}
