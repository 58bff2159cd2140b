import fc from "fast-check";
import { expect, test } from "vitest";
import { aligned, plainText, widthOf } from "../../src/ui/spans.ts";

const lines = (rows: string[][], most?: number) =>
  aligned(
    rows.map((row) => row.map((cell) => [cell])),
    most,
  );

test("on a narrow terminal the widest column is cut, and the others stay whole", () => {
  const rows = [
    ["s01 a-very-long-name-indeed", "claude", "up"],
    ["s02", "codex", "stopped"],
  ];
  expect(lines(rows, 28).map(plainText)).toEqual(["s01 a-very…  claude  up", "s02          codex   stopped"]);
  expect(lines(rows).map(plainText)[0]).toBe("s01 a-very-long-name-indeed  claude  up");
});

test("no row is wider than the terminal", () => {
  const row = fc.array(fc.string({ unit: fc.constantFrom("a", " ", "日", "\x1b") }), {
    minLength: 4,
    maxLength: 4,
  });
  fc.assert(
    fc.property(fc.array(row), fc.integer({ min: 10, max: 60 }), (rows, most) =>
      lines(rows, most).every((line) => widthOf(line) <= most),
    ),
    { seed: 1 },
  );
});
