// Reads a JSON list of MCP servers, starts or calls each, and prints the tools that each one lists.
import { json } from "node:stream/consumers";
import {
  Client,
  SdkErrorCode,
  SSEClientTransport,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { codeOf, messageOf } from "../../core/errors.ts";
import { lastLines } from "../../core/text.ts";
import { expandVariables } from "../../harness/guest/variables.ts";
import type { ServerReport } from "../../sandbox/protocol/replies.ts";
import { proxiedFetch } from "../proxied-fetch.ts";

type Server = { name: string } & (
  | { transport: "stdio"; command: string; args: string[]; env: Record<string, string> }
  | { transport: "http" | "sse"; url: string; headers: Record<string, string> }
);

/** As long as Claude Code waits for a server. */
const PATIENCE = { timeout: 30_000 };

function transportOf(server: Server, onNoise: (text: string) => void) {
  if (server.transport === "stdio") {
    const env = { ...(process.env as Record<string, string>), ...server.env };
    const transport = new StdioClientTransport({ ...server, env, stderr: "pipe" });
    transport.stderr?.on("data", (chunk) => onNoise(String(chunk)));
    return transport;
  }
  const Transport = server.transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Transport(new URL(server.url), {
    requestInit: { headers: server.headers },
    fetch: proxiedFetch,
  });
}

async function probe(server: Server): Promise<ServerReport> {
  const { name } = server;
  const client = new Client({ name: "omh doctor", version: "1" });
  let noise = "";
  try {
    const transport = transportOf(expandVariables(server, process.env), (text) => {
      noise = (noise + text).slice(-2000);
    });
    await client.connect(transport, PATIENCE);
    const listed = client.getServerCapabilities()?.tools && (await client.listTools(undefined, PATIENCE));
    return {
      name,
      tools: listed?.tools.map((tool) => tool.name) ?? [],
      instructions: client.getInstructions(),
    };
  } catch (error) {
    const { status, code } = error as { status?: number; code?: number };
    const hasNoKey = server.transport !== "stdio" && Object.keys(server.headers).length === 0;
    const isAbsent = server.transport === "stdio" && codeOf(error) === "ENOENT";
    const fault = isAbsent
      ? `the sandbox has no program ${server.command}; \`packages\` can add one`
      : messageOf(error);
    const why = [fault, lastLines(noise, 3)].filter(Boolean).join(": ");
    const needsLogin = hasNoKey && (status === 401 || code === 401);
    return {
      name,
      tools: [],
      error: why,
      needsLogin,
      timedOut: codeOf(error) === SdkErrorCode.RequestTimeout,
    };
  }
}

const servers = (await json(process.stdin)) as Server[];
const reports = await Promise.all(servers.map(probe));
process.stdout.write(JSON.stringify(reports), () => process.exit(0));
