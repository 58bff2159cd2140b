import { shellQuote } from "../../core/text.ts";
import { type Tree, treeWith } from "../../core/tree.ts";
import { textParts } from "../../profile/hook-text.ts";
import type { Hook, ToolKind } from "../../profile/types.ts";
import type { Adapter } from "../adapter.ts";
import { type Binding, MOMENTS, type Moment } from "../schema.ts";
import { secondsForGuards } from "./guards.ts";

type HooksBinding = Binding<"hooks">;

/** Where text can wait when the harness takes none at its own moment: the model reads it no later for that. */
const NEXT_CHANCE: Partial<Record<Moment, Moment>> = {
  "session-start": "prompt",
  "before-tool": "after-tool",
  "turn-end": "prompt",
};

/** The moment at which text from a hook on `moment` is handed to the harness, if there is one. */
export function deliveryOf(binding: HooksBinding, moment: Moment): Moment | undefined {
  return [moment, NEXT_CHANCE[moment]].find((one) => one && binding.events[one] && binding.inject[one]);
}

/** The harness's own declaration: every event calls the one runtime, which looks the hooks up in the table. */
export function renderEvents(binding: HooksBinding, runtime: string): Tree {
  const calls = MOMENTS.flatMap((moment) =>
    [binding.events[moment] ?? []].flat().map((spelled) => {
      const [event = "", matcher] = spelled.split(":");
      const handler = { command: `${runtime} ${moment}`, ...binding.handler };
      return { event, matching: matcher ? { matcher } : {}, handler };
    }),
  );
  if (binding.render === "list") {
    const list = calls.map(({ event, matching, handler }) => ({ event, ...matching, ...handler }));
    return treeWith(binding.key, list);
  }
  const groups: Record<string, Tree[]> = {};
  for (const { event, matching, handler } of calls) {
    groups[event] = [...(groups[event] ?? []), { ...matching, hooks: [{ type: "command", ...handler }] }];
  }
  return treeWith(binding.key, groups);
}

/** A jq program that prints the tool, its command and then each of its files, with a NUL after each. */
function payloadFilter({ fields, "fields-by-tool": byTool }: HooksBinding): string {
  const field = (name: "file" | "command") =>
    Object.entries(byTool).reduce(
      (otherwise, [tool, own]) =>
        own[name] ? `if $tool == ${JSON.stringify(tool)} then ${own[name]} else ${otherwise} end` : otherwise,
      fields[name] ?? "empty",
    );
  const values = `$tool, ([(${field("command")})? | strings][0] // ""), ((${field("file")})? | strings)`;
  return `(${fields.tool ?? ".tool_name"} // "") as $tool | (${values}) | (./"\\u0000" | join("")) + "\\u0000"`;
}

/** The runtime gives a shell call the second name `:search` if it starts one of the `search-commands`. */
export function toolNames({ tools }: Adapter, kind: ToolKind): string[] {
  return kind === "search" && tools["search-commands"].length > 0
    ? [...tools.search, ":search"]
    : tools[kind];
}

/** A hook's text as one shell word, in which `$NAME` and `${NAME}` expand and nothing else does. */
function textWord(text: string): string {
  const pieces = textParts(text).map((part) => {
    if ("variable" in part) return `"\${${part.variable}}"`;
    return "literal" in part ? shellQuote(part.literal) : "";
  });
  return pieces.join("") || "''";
}

function hookLine(adapter: Adapter, { name, tools, when = "", capture = "", timeout, action }: Hook): string {
  const names = tools.flatMap((kind) => toolNames(adapter, kind)).join(" ");
  const text = action.kind === "run" ? action.text : textWord(action.text);
  return `  hook ${[name, names, when, capture, action.kind, text, `${timeout ?? ""}`].map(shellQuote).join(" ")}`;
}

/** The table that images/guest/hook reads: shell assignments, and a function for each moment with hooks. */
export function renderHookTable(adapter: Adapter, binding: HooksBinding, hooks: readonly Hook[]): string {
  const refusalsFirst = hooks.toSorted(
    (one, other) => Number(other.action.kind === "refuse") - Number(one.action.kind === "refuse"),
  );
  const moments = MOMENTS.flatMap((moment) => {
    const word = moment.replace("-", "_");
    const lines = refusalsFirst.filter(({ on }) => on === moment).map((hook) => hookLine(adapter, hook));
    return [
      `omh_inject_${word}=${shellQuote(binding.inject[moment] ?? "")}`,
      `omh_delivery_${word}=${deliveryOf(binding, moment) ?? ""}`,
      ...(lines.length > 0 ? [`omh_on_${word}() {`, ...lines, "}"] : []),
    ];
  });
  const settings = [
    `omh_filter=${shellQuote(payloadFilter(binding))}`,
    `omh_searches=${shellQuote(adapter.tools["search-commands"].join("|"))}`,
    `omh_refusal=${shellQuote(binding.refuse ?? "")}`,
    `omh_seconds=${secondsForGuards(binding)}`,
    `omh_turn_ends_at_exit=${binding["turn-ends-at-exit"]}`,
  ];
  return `${[...settings, ...moments].join("\n")}\n`;
}
