import fc from "fast-check";
import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test } from "vitest";
import { inert, inertLine, inertName, inertOutput } from "../../src/github/inert.ts";
import { markerOf } from "../../src/github/marker.ts";

const PIECES = [
  ...[
    "@ada",
    "@org/team",
    "&#64;ada",
    "&commat;ada",
    "_@ada_",
    "\\@ada",
    "/omh merge",
    "/OMH help",
    "/approve ",
  ],
  ...["<!-- omh:key -->", "<!--", "<img src=x>", "![a](b)", "[a]: b", "`", "``", "```", "~~~", "\\", "|"],
  ...["\n", "\r", "\r\n", "\n\n", " ", "    ", "\t", "> ", "- ", "word", "é", "😀"],
];
const hostile = fc.array(fc.constantFrom(...PIECES), { maxLength: 25 }).map((pieces) => pieces.join(""));
const nodesIn = (node: any): any[] => [node, ...(node.children ?? []).flatMap(nodesIn)];

test.each([inert, inertLine, inertOutput, inertName])(
  "%o leaves nothing live, and nothing open",
  (render) => {
    const property = fc.property(hostile, fc.integer({ min: 20, max: 200 }), (text, limit) => {
      const rendered = render(text, limit);
      if (render !== inertName) expect(rendered.length).toBeLessThanOrEqual(limit);
      expect(markerOf(rendered)).toBeUndefined();
      expect(rendered).not.toMatch(/<!-- omh|^ *\/(omh|approve)\s/im);
      const tree = fromMarkdown(`${rendered}\n\n# End`);
      expect(tree.children.at(-1)?.type).toBe("heading");
      for (const { type, value = "" } of nodesIn(tree)) {
        expect(["html", "image", "link", "definition"]).not.toContain(type);
        expect(value).not.toMatch(/(?<![a-z])@\w/);
      }
    });
    fc.assert(property, { seed: 10, numRuns: 400 });
  },
);

test("ordinary Markdown reads as it was written", () => {
  const text =
    "Use `Map<K, V>`, **not** a list.\n\n```ts\nif (a < b && c[0]) go();\n```\n\n- mail a@b.example";
  expect(inert(text).replace(/\n{3}/g, "\n\n")).toBe(text);
  expect(inertLine(`ghp_${"a".repeat(36)}`)).toBe("\\[secret]");
});
