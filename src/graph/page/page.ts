/** The page of `omh graph`. Names come from an agent's code, so they are only ever set as text. */
import type { GraphSymbol, Neighbourhood } from "../guest/question.ts";
import { drawingIn } from "./drawing.ts";

const element = (id: string) => document.getElementById(id) as HTMLElement;
const search = element("search") as HTMLInputElement;
const anchorOf = (id: string) => `#${encodeURIComponent(id)}`;
const draw = drawingIn(element("drawing"), (id) => location.assign(anchorOf(id)));
const latest = { search: 0, around: 0 };

function say(id: string, text: string): void {
  element(id).textContent = text;
}

/** Undefined if it failed, or if a later question has overtaken it. */
async function ask<T extends object>(route: keyof typeof latest, query: string): Promise<T | undefined> {
  const turn = ++latest[route];
  const answer: T | { error: string } = await fetch(`${route}?q=${encodeURIComponent(query)}`)
    .then((response) => response.json())
    .catch(() => ({ error: "This page has been stopped. For a new one, run: omh graph" }));
  if (turn !== latest[route]) return undefined;
  if (!("error" in answer)) return answer;
  say("status", answer.error);
  return undefined;
}

function list(id: string, symbols: GraphSymbol[]): void {
  const items = symbols.map(({ id: symbol, name, kind, file, line }) => {
    const item = document.createElement("li");
    const link = Object.assign(document.createElement("a"), {
      href: anchorOf(symbol),
      title: `${kind} in ${file}`,
    });
    link.append(name, Object.assign(document.createElement("small"), { textContent: `${file}:${line}` }));
    item.append(link);
    return item;
  });
  element(id).replaceChildren(...items);
}

async function showFound(): Promise<void> {
  const answer = await ask<{ symbols: GraphSymbol[] }>("search", search.value);
  if (!answer) return;
  const isEmpty = answer.symbols.length === 0;
  say("status", search.value.trim() ? (isEmpty ? "No symbol matches." : "") : isEmpty ? "" : "Most used");
  list("found", answer.symbols);
}

/** The chosen symbol is in the address, so the browser's Back retraces a walk. */
async function showChosen(): Promise<void> {
  const shown =
    location.hash && (await ask<Neighbourhood>("around", decodeURIComponent(location.hash.slice(1))));
  if (!shown) return;
  const { symbol, callers, callees } = shown;
  say("name", symbol.name);
  say("where", `${symbol.kind} at ${symbol.file}:${symbol.line}`);
  say("signature", symbol.signature);
  say("callers-title", `Callers (${callers.length})`);
  say("callees-title", `Callees (${callees.length})`);
  list("callers", callers);
  list("callees", callees);
  draw(shown);
}

search.addEventListener("input", showFound);
search.addEventListener("keydown", async ({ key }) => {
  if (key !== "Enter") return;
  await showFound();
  element("found").querySelector("a")?.click();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.select();
});
addEventListener("hashchange", showChosen);

search.focus();
document.title = `Code graph: ${await (await fetch("title")).text()}`;
say("title", document.title);
await Promise.all([showFound(), showChosen()]);
