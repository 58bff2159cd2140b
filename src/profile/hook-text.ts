export type TextPart = { literal: string } | { variable: string } | { fault: string; remedy: string };

const TOKEN = /\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}|\$[({]?|[^$]+/g;

const FAULTS = new Map<string, TextPart>([
  ["$", { fault: "has a `$` that names no variable", remedy: "Write `$$` for a dollar sign." }],
  ["$(", { fault: "cannot run `$(...)`", remedy: "Put the command in `capture`, and write `$OMH_CAPTURE`." }],
  [
    "${",
    {
      fault: "has a `${` that is not a plain name in braces",
      remedy: "Write `$NAME`, or `$$` for a dollar sign.",
    },
  ],
]);

/** Splits the text of `inject` or `refuse`. A hook that was read has no faults in it. */
export function textParts(text: string): TextPart[] {
  return [...text.matchAll(TOKEN)].map(([token, bare, braced]) => {
    const variable = bare ?? braced;
    if (variable) return { variable };
    if (token === "$$") return { literal: "$" };
    return FAULTS.get(token) ?? { literal: token };
  });
}
