import fc from "fast-check";
import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test } from "vitest";
import { parseCommand } from "../../src/pulls/inbox/grammar.ts";
import { addressedLines } from "../../src/pulls/inbox/lines.ts";

const LINES = [
  "/omh merge",
  "@ada review",
  "/omh",
  "/omh ask",
  "@ada retry j1",
  "",
  "text",
  "- item",
  "> quote",
  "`",
  "```",
];
const comment = fc.array(fc.constantFrom(...LINES, "    /omh help", "<div>", "é 😀 `x`", "---"), {
  maxLength: 8,
});
const kindsIn = (body: string) => addressedLines(body).map((line) => parseCommand(line, ["ada"]).kind);
const check = (holds: (lines: string[]) => void) =>
  fc.assert(
    fc.property(comment, (lines) => void holds(lines)),
    { seed: 10, numRuns: 200 },
  );

test("line ends, a byte order mark and letter case change nothing", () => {
  check((lines) =>
    expect(kindsIn(`\ufeff${lines.join("\r\n").toUpperCase()}`)).toEqual(kindsIn(lines.join("\n"))),
  );
});

test("a comment that is quoted, indented or fenced holds no command", () => {
  check((lines) => {
    for (const prefix of ["> ", "    ", "\t"])
      expect(kindsIn(lines.map((line) => prefix + line).join("\n"))).toEqual([]);
    expect(kindsIn(["~~~", ...lines].join("\n"))).toEqual([]);
  });
});

/** The numbers of the commands that a full CommonMark parser leaves as plain text. */
function byParser(node: Nodes): string[] {
  if (node.type === "text") return node.value.match(/(?<=\/omh )\d+/g) ?? [];
  return "children" in node && node.type !== "blockquote" ? node.children.flatMap(byParser) : [];
}

test("a line is a command exactly where a full parser finds prose", () => {
  const openings = [
    "",
    "",
    "",
    "",
    " ",
    "  ",
    "   ",
    "    ",
    "\t",
    "> ",
    ">",
    "- ",
    "-\t",
    "1. ",
    "  * ",
    "- > ",
  ];
  const rests = [
    ...[
      "/omh",
      "/omh",
      "/omh",
      "",
      "",
      "text",
      "```",
      "````",
      "~~~",
      "``` a`",
      "a `",
      "a ``",
      "a \\`",
      "# `",
    ],
    ...[
      "---",
      "===",
      "\n\n-",
      "<div>",
      "<pre>",
      "a</pre>",
      "\n\n<!--",
      "a <!-- b -->",
      "\n\n<b>",
      "<b>a</b>",
      "a <b c='",
      "'>",
    ],
  ];
  const line = fc
    .tuple(fc.constantFrom(...openings), fc.constantFrom(...rests))
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(fc.array(line, { maxLength: 7 }), (drawn) => {
      const lines = [...drawn, "/omh"]
        .join("\n")
        .split("\n")
        .map((text, index) => text.replace("/omh", `/omh ${index}`));
      const body = lines.join("\n");
      const expected = byParser(fromMarkdown(body)).filter((index) => /^ {0,3}\/omh/.test(lines[+index]));
      expect(addressedLines(body).map(({ text }) => text.trim())).toEqual(expected);
    }),
    { seed: 10, numRuns: 2000 },
  );
});

// Four times the longest comment, over which a full parser takes minutes.
test.each(["- ", "a\n=\n", ">\na\n", "a <!--", "- a\nb\n", "\\`` ", "<a b='"])(
  "a comment full of %j is no obstacle",
  (unit) => expect(kindsIn(`${unit.repeat(260_000 / unit.length)}x\n\n/omh help`)).toEqual(["help"]),
);
