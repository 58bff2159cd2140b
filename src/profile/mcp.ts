import { realpathSync } from "node:fs";
import { OmhError } from "../core/errors.ts";
import { isTree, type Tree } from "../core/tree.ts";
import { readJson } from "./source.ts";
import { didYouMean } from "./suggest.ts";
import type { Entry, McpServer } from "./types.ts";

const LOCAL_FIELDS = ["type", "command", "args", "env"];
const REMOTE_FIELDS = ["type", "url", "headers"];
const SHAPE = 'The file looks like {"mcpServers": {"docs": {"command": "npx", "args": ["docs-server"]}}}';

type Reject = (fault: string, remedy: string) => never;

function textTable(server: Tree, field: string, reject: Reject): Record<string, string> {
  const table = server[field] ?? {};
  if (isTree(table) && Object.values(table).every((value) => typeof value === "string")) {
    return table as Record<string, string>;
  }
  return reject(
    `\`${field}\` must be an object of text values`,
    'Write it as {"NAME": "value"}, numbers in quotes.',
  );
}

function parseServer(entry: Entry, server: unknown): McpServer {
  const reject: Reject = (fault, remedy) => {
    throw new OmhError("invalid_settings", `${entry.path}: server ${entry.name}: ${fault}`, { remedy });
  };
  if (!/^\w[\w.-]*$/.test(entry.name) || entry.name === "__proto__") {
    reject("that name cannot be part of a tool's name", "Use letters, digits, dots, _ and -.");
  }
  if (!isTree(server)) reject("it must be an object", SHAPE);
  const { url, command, args = [], type = url === undefined ? "stdio" : "http" } = server;
  if (type !== "stdio" && type !== "http" && type !== "sse") {
    reject(`\`type\` cannot be ${JSON.stringify(type)}`, "Make it stdio, http or sse.");
  }
  const fields = type === "stdio" ? LOCAL_FIELDS : REMOTE_FIELDS;
  const unknown = Object.keys(server).find((field) => !fields.includes(field));
  if (unknown !== undefined) {
    reject(
      `unknown field \`${unknown}\``,
      `${didYouMean(unknown, fields)}For ${type}, the fields are ${fields.join(", ")}.`,
    );
  }
  if (type !== "stdio") {
    if (typeof url !== "string" || !/^(https?:\/\/[^\s/]|\$\{)/.test(url)) {
      reject("`url` must start with https:// or http://", "Give the server's whole address.");
    }
    return { ...entry, transport: type, url, headers: textTable(server, "headers", reject) };
  }
  if (typeof command !== "string" || !command.trim()) reject("it needs a `command` or a `url`", SHAPE);
  if (!Array.isArray(args) || args.some((word) => typeof word !== "string")) {
    reject("`args` must be a list of text", 'Write it as ["--port", "80"], numbers in quotes.');
  }
  return { ...entry, transport: type, command, args, env: textTable(server, "env", reject) };
}

/** The servers in a parsed mcp.json. */
export function parseServers(document: unknown, path: string, origin: Entry["origin"]): McpServer[] {
  const servers = isTree(document) ? (document.mcpServers ?? {}) : undefined;
  const unknown = Object.keys(document ?? {}).find((key) => key !== "mcpServers" && key !== "$schema");
  if (!isTree(servers) || unknown !== undefined) {
    const fault = isTree(servers) ? `unknown field \`${unknown}\`` : "`mcpServers` must be an object";
    throw new OmhError("invalid_settings", `${path}: ${fault}`, { remedy: SHAPE });
  }
  return Object.entries(servers).map(([name, server]) => parseServer({ name, origin, path }, server));
}

export function readServers(path: string, origin: Entry["origin"]): McpServer[] {
  const document = readJson(path);
  return document === undefined ? [] : parseServers(document, realpathSync.native(path), origin);
}
