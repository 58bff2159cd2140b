import { applyEdits, modify } from "jsonc-parser";
import { isOmhError, OmhError, UsageError } from "../core/errors.ts";
import { shellQuote } from "../core/text.ts";
import { isTree, type Tree } from "../core/tree.ts";
import { inHome } from "../home/layout.ts";
import { withLock } from "../home/lock.ts";
import { shippedFeatures } from "./features.ts";
import { parseServers } from "./mcp.ts";
import { saveSource } from "./save.ts";
import { maskedWords } from "./secrets.ts";
import { noSuchEntry, refuseFeaturePart } from "./selection.ts";
import { jsonOf, readSource } from "./source.ts";
import type { McpServer } from "./types.ts";

function serversIn(document: unknown): Tree {
  return isTree(document) && isTree(document.mcpServers) ? document.mcpServers : {};
}

/** `change` is given the servers that are there, and returns those to write. Undefined removes one. */
async function editServers(dryRun: boolean, change: (existing: Tree) => Tree): Promise<void> {
  const file = inHome.servers();
  const edit = async () => {
    const before = readSource(file) ?? "{}\n";
    const document = jsonOf(before, file);
    if (!isTree(document) || !isTree(document.mcpServers ?? {})) parseServers(document, file, "yours");
    const formattingOptions = { insertSpaces: true, tabSize: 2 };
    const after = Object.entries(change(serversIn(document))).reduce(
      (text, [name, server]) =>
        applyEdits(text, modify(text, ["mcpServers", name], server, { formattingOptions })),
      before,
    );
    if (!dryRun && after !== before) saveSource(file, after, 0o600);
  };
  await (dryRun ? edit() : withLock("mcp", edit));
}

function checkNew(existing: Tree, name: string, server: unknown, source: string): void {
  if (Object.hasOwn(existing, name)) {
    throw new OmhError("already_exists", `your catalogue already has an MCP server called ${name}`, {
      remedy: `Choose another name, or remove it first: omh config mcp rm ${shellQuote(name)}`,
    });
  }
  parseServers({ mcpServers: Object.fromEntries([[name, server]]) }, source, "yours");
}

function pairsOf(words: string[], separator: string, option: string): Record<string, string> | undefined {
  const pairs = words.map((word) => {
    const at = word.indexOf(separator);
    if (at > 0)
      return [word.slice(0, at), separator === ":" ? word.slice(at + 1).trim() : word.slice(at + 1)];
    throw new UsageError(
      `${option} needs a name and a value`,
      `Write it as: ${option} NAME${separator}value`,
    );
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

export interface ServerWords {
  /** A command and its arguments, or one URL. */
  words: string[];
  env?: string[];
  header?: string[];
  sse?: boolean;
}

export async function addServer(name: string, given: ServerWords, dryRun: boolean): Promise<void> {
  const {
    words: [first = "", ...args],
    env = [],
    header = [],
    sse,
  } = given;
  const isRemote = /^https?:\/\//.test(first);
  if (isRemote ? env.length + args.length > 0 : header.length > 0 || sse) {
    throw new UsageError(
      isRemote ? "a remote server takes no arguments or --env" : "--header and --sse are for a URL",
      "See the examples: omh config mcp add --help",
    );
  }
  const server = isRemote
    ? { type: sse ? "sse" : "http", url: first, headers: pairsOf(header, ":", "--header") }
    : { command: first, args, env: pairsOf(env, "=", "--env") };
  await editServers(dryRun, (existing) => {
    checkNew(existing, name, server, inHome.servers());
    refuseFeaturePart(shippedFeatures(), "mcp", name);
    return { [name]: server };
  });
}

export interface ServerImport {
  added: string[];
  skipped: { name: string; reason: string }[];
}

/** Adds each server that is valid and new, in mcp.json's own form. `source` is where they came from. */
export async function addServers(servers: Tree, source: string, dryRun: boolean): Promise<ServerImport> {
  const result: ServerImport = { added: [], skipped: [] };
  await editServers(dryRun, (existing) => {
    for (const [name, server] of Object.entries(servers)) {
      try {
        checkNew(existing, name, server, source);
        result.added.push(name);
      } catch (error) {
        if (!isOmhError(error)) throw error;
        result.skipped.push({ name, reason: error.message.replace(`${source}: server ${name}: `, "") });
      }
    }
    return Object.fromEntries(result.added.map((name) => [name, servers[name]]));
  });
  return result;
}

/** Works on a server that no longer parses, too. */
export function removeServer(name: string, dryRun: boolean): Promise<void> {
  return editServers(dryRun, (existing) => {
    if (Object.hasOwn(existing, name)) return { [name]: undefined };
    refuseFeaturePart(shippedFeatures(), "mcp", name);
    throw noSuchEntry("mcp", name, Object.keys(existing));
  });
}

/** A server as it may be shown: what it runs, and only the names of its variables or headers. */
export function summaryOf(server: McpServer): { runs: string; given: string[] } {
  return server.transport === "stdio"
    ? { runs: maskedWords([server.command, ...server.args]).join(" "), given: Object.keys(server.env) }
    : { runs: maskedWords([server.url]).join(" "), given: Object.keys(server.headers) };
}
