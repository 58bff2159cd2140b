import { isTree, type Tree, valueAt } from "../core/tree.ts";
import { stringsIn, treesIn } from "../guest/model/protocol.ts";
import type { Capability } from "../profile/capabilities.ts";

/** An entry of the profile, and how to know it in a request. */
export interface Claim {
  capability: Capability;
  name: string;
  /** What it is known to say word for word. Entries that a harness lists are found by their names. */
  text?: string | undefined;
}

/** As it is on the wire, with its line end. */
const bytesOf = (line: string) => Buffer.byteLength(JSON.stringify(line));
const wordsOf = (text: string) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "_");
const linesOf = (value: unknown) => stringsIn(value).flatMap((text) => text.split("\n"));

function toolsOf(body: Tree): Tree[] {
  return treesIn(body.tools).flatMap((tool) =>
    tool.functionDeclarations ? treesIn(tool.functionDeclarations) : [tool],
  );
}

const nameOf = (tool: Tree) => String(tool.name ?? valueAt(tool, "function.name") ?? "");

/** The server with the longest name that fits, since `git` is a prefix of `git_hub`. */
function serverOf(toolName: string, claims: readonly Claim[]): number {
  const spelled = wordsOf(toolName).replace(/^.*?mcp_/, "");
  const fits = claims.filter(
    ({ capability, name }) => capability === "mcp" && `${spelled}_`.startsWith(`${wordsOf(name)}_`),
  );
  const [best] = fits.sort((one, other) => other.name.length - one.name.length);
  return best ? claims.indexOf(best) : -1;
}

/** The entry that a line of a listing opens: `- name: ...`, `<name>name</name>`, `### name` or `mcp__name__tool`. */
function listedIn(line: string, claims: readonly Claim[]): number {
  const head = /^[\s\-*#`/$]*(?:<\w*name>|<\w+ name=")?([^\s:<>`*",(]+)/.exec(line)?.[1] ?? "";
  const listed = claims.findIndex(({ capability, name }) => capability !== "rules" && name === head);
  if (listed >= 0) return listed;
  const tool = /\bmcp__?[\w-]+/.exec(line)?.[0];
  return tool ? serverOf(tool, claims) : -1;
}

/** Removes the first `line` from a bag of them, and says whether it was there. */
function take(bag: Map<string, number>, line: string): boolean {
  const count = bag.get(line) ?? 0;
  bag.set(line, Math.max(0, count - 1));
  return count > 0;
}

function bagOf(lines: string[]): Map<string, number> {
  const bag = new Map<string, number>();
  for (const line of lines) bag.set(line, (bag.get(line) ?? 0) + 1);
  return bag;
}

/** The bytes of `full` that are not in `bare`, for each claim. What nobody claims is left out. */
export function shareOut(full: Tree, bare: Tree, claims: readonly Claim[]): number[] {
  const shares = claims.map(() => 0);
  const give = (index: number, bytes: number) => {
    if (index >= 0) shares[index] = (shares[index] ?? 0) + bytes;
  };
  const ownTools = new Set(toolsOf(bare).map(nameOf));
  const otherTools = toolsOf(full).filter((tool) => {
    const server = ownTools.has(nameOf(tool)) ? -1 : serverOf(nameOf(tool), claims);
    give(server, Buffer.byteLength(JSON.stringify(tool)) + 1);
    return server < 0;
  });

  const old = bagOf(linesOf(bare));
  const texts = claims.map(({ text }) => bagOf(text?.split("\n") ?? []));
  let current = -1;
  for (const line of linesOf([isTree(full) && { ...full, tools: otherTools }])) {
    const isBlank = line.trim() === "";
    if (texts[current] && take(texts[current] as Map<string, number>, line) && (isBlank || !old.get(line))) {
      give(current, bytesOf(line));
    } else if (isBlank || take(old, line)) {
      current = -1;
    } else {
      const quoted = texts.findIndex((text) => take(text, line));
      const opened = quoted >= 0 ? quoted : listedIn(line, claims);
      // An indented line carries on the listing of the entry above it.
      if (opened >= 0 || !/^\s/.test(line)) current = opened;
      give(current, bytesOf(line));
    }
  }
  return shares;
}
