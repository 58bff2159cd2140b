import type { IBufferCell, Terminal } from "@xterm/headless";

const [CELL, ROW, MARGIN] = [8.4, 18, 14];
const FONT = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace";

/** The eight colours are in the terminal's order. */
const THEMES = {
  dark: {
    paper: "#14171c",
    ink: "#dde2e8",
    colours: ["#14171c", "#ff7b72", "#6fd37f", "#e3c25b", "#6cb2ff", "#dc9bff", "#5bd0dc", "#dde2e8"],
  },
  light: {
    paper: "#ffffff",
    ink: "#000000",
    colours: ["#000000", "#cd0000", "#00a000", "#cdcd00", "#0000ee", "#cd00cd", "#00a0a0", "#e5e5e5"],
  },
};

const escaped = (text: string) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

function lookOf(cell: IBufferCell, { paper, ink, colours }: typeof THEMES.dark): string {
  const colour = cell.isFgPalette() ? colours[cell.getFgColor() % 8] : ink;
  const weight = cell.isBold() ? ' font-weight="bold"' : "";
  return `fill="${cell.isInverse() ? paper : colour}"${weight}${cell.isDim() ? ' opacity=".6"' : ""}`;
}

/** What the emulator shows. Each run of text is stretched to its cells, so that any font keeps the columns. */
export function svgOf({ cols, rows, buffer }: Terminal, theme = THEMES.dark): string {
  const shapes: string[] = [];
  for (let row = 0; row < rows; row++) {
    const runs: { from: number; cells: number; text: string; look: string; inverse: boolean }[] = [];
    for (let column = 0; column < cols; column++) {
      const cell = buffer.active.getLine(buffer.active.viewportY + row)!.getCell(column)!;
      const [look, last] = [lookOf(cell, theme), runs.at(-1)];
      const text = cell.getChars() || " ".repeat(cell.getWidth());
      if (last?.look === look) Object.assign(last, { cells: last.cells + 1, text: last.text + text });
      else runs.push({ from: column, cells: 1, text, look, inverse: Boolean(cell.isInverse()) });
    }
    for (const { from, cells, text, look, inverse } of runs) {
      const [x, y] = [(MARGIN + from * CELL).toFixed(1), MARGIN + row * ROW];
      const span = (count: number) => (count * CELL).toFixed(1);
      const shown = text.trimEnd();
      if (inverse)
        shapes.push(`<rect x="${x}" y="${y}" width="${span(cells)}" height="${ROW}" fill="${theme.ink}"/>`);
      const length = span(cells - (text.length - shown.length));
      if (shown)
        shapes.push(
          `<text x="${x}" y="${y + 14}" textLength="${length}" ${look}>${escaped(shown).replaceAll(" ", "\u00a0")}</text>`,
        );
    }
  }
  const [width, height] = [Math.ceil(cols * CELL) + 2 * MARGIN, rows * ROW + 2 * MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="${FONT}" font-size="14">
<title>omh's launcher: a list of agents, and the diff of one</title>
<rect width="100%" height="100%" rx="8" fill="${theme.paper}"/>
${shapes.join("\n")}
</svg>
`;
}
