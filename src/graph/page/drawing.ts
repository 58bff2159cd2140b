import cytoscape, { type ElementDefinition } from "cytoscape";
import type { GraphSymbol, Neighbourhood } from "../guest/question.ts";

/** More than this would be too small to read. The lists beside the drawing have them all. */
const DRAWN = 18;
const STEP = { x: 270, y: 44 };

const colour = (name: string) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

function node(
  id: string,
  label: string,
  symbol: string | undefined,
  x: number,
  y: number,
): ElementDefinition {
  return { data: { id, label, symbol }, position: { x: x * STEP.x, y: y * STEP.y } };
}

/** A symbol that both calls and is called appears on both sides, so a node's id is its place. */
function column(symbols: GraphSymbol[], side: -1 | 1): ElementDefinition[] {
  const rest = symbols.length > DRAWN ? [{ id: undefined, name: `${symbols.length - DRAWN} more` }] : [];
  return [...symbols.slice(0, DRAWN), ...rest].flatMap(({ id, name }, row, { length }) => {
    const place = `${side}/${row}`;
    const [source, target] = side < 0 ? [place, "centre"] : ["centre", place];
    return [node(place, name, id, side, row - (length - 1) / 2), { data: { source, target } }];
  });
}

/** Returns a function that draws a symbol between its callers and its callees. */
export function drawingIn(
  container: HTMLElement,
  onChosen: (id: string) => void,
): (shown: Neighbourhood) => void {
  const graph = cytoscape({
    container,
    maxZoom: 1.4,
    autounselectify: true,
    style: [
      {
        selector: "node",
        style: {
          ...{ label: "data(label)", shape: "round-rectangle", width: 180, height: 32, "font-size": 14 },
          ...{ "text-valign": "center", "text-wrap": "ellipsis", "text-max-width": "168px" },
          ...{ color: colour("ink"), "background-color": colour("panel") },
          ...{ "border-width": 1, "border-color": colour("line") },
        },
      },
      { selector: "#centre", style: { color: colour("paper"), "background-color": colour("accent") } },
      {
        selector: "edge",
        style: {
          ...{
            width: 1.5,
            "curve-style": "round-taxi",
            "taxi-direction": "rightward",
            "target-arrow-shape": "triangle",
          },
          ...{ "line-color": colour("line"), "target-arrow-color": colour("faint") },
        },
      },
    ],
  });
  graph.on("tap", "node[symbol]", ({ target }) => onChosen(target.data("symbol")));
  graph.on("mouseover mouseout", "node[symbol]", ({ type }) => {
    container.style.cursor = type === "mouseover" ? "pointer" : "";
  });
  graph.on("resize", () => graph.fit(undefined, 24));
  return ({ symbol, callers, callees }) => {
    graph.elements().remove();
    graph.add([node("centre", symbol.name, undefined, 0, 0), ...column(callers, -1), ...column(callees, 1)]);
    graph.resize().fit(undefined, 24);
  };
}
