/** The replies that code on both sides has a name for. */
import * as z from "zod/mini";

/** What mcp-probe learned of one MCP server. */
export const serverReport = () =>
  z.object({
    name: z.string(),
    tools: z.array(z.string()),
    instructions: z.optional(z.string()),
    /** Why it gave no list of tools. */
    error: z.optional(z.string()),
    timedOut: z.optional(z.boolean()),
    /** It answered, but wants a login that only the harness holds. */
    needsLogin: z.optional(z.boolean()),
  });
export type ServerReport = z.infer<ReturnType<typeof serverReport>>;

/** Where a remote MCP server's tokens are refreshed. */
export const tokenEndpoint = () =>
  z.object({
    url: z.string(),
    /** What the server calls itself, which a request for its tokens repeats. */
    resource: z.optional(z.string()),
    /** The ways in which a client may show its secret. */
    methods: z.optional(z.array(z.string())),
  });
export type TokenEndpoint = z.infer<ReturnType<typeof tokenEndpoint>>;
