import type { Endpoint } from "./hosts.ts";
import { refused } from "./refusal.ts";

type Json = Record<string, unknown>;

/** Tools that the provider runs, and that reach a host of the caller's choosing. */
const REACHING_TYPE = /^(web_fetch|url_context|mcp$|mcp_toolset|openrouter:web_fetch)/;
const REACHING_KEY = /^(mcp_?servers|url_?context|network_policy|api_base|base_url|api_key|webhook.*)$/i;
const URL_KEY = /^(url|uri|(image|file|video|audio|server)_?ur[li]|file_data)$/i;

/** Tools that the harness runs, or that keep to the provider's own machines and index. Any other might fetch. */
const KNOWN_TOOL =
  /^(function|custom|namespace|builtin_function|function_?declarations|bash|(local_)?shell|text_editor|apply_patch|memory|computer(_?use)?|tool_search(_tool_(regex|bm25))?|advisor|image_generation|code_?(execution|interpreter)|file_?search|(web|google)_?search(_?retrieval)?)(_preview)?[_\d]*$/i;

/** Schemas, and what the model and its tools have said to each other: the provider acts on none of it. */
const INERT_KEY =
  /^(input_schema|parameters|parameters_?json_?schema|(response_?(json_?)?)?schema|args|response|annotations|citations|action)$/i;
const INERT_BY_TYPE = new Map([
  ["tool_use", "input"],
  ["server_tool_use", "input"],
  ["web_search_result", "url"],
  ["web_search_call", "results"],
]);

const isObject = (value: unknown): value is Json => typeof value === "object" && value !== null;
/** Inline content is a data URL or bare base64, which has no dot or colon. */
const isRemote = (value: unknown) =>
  typeof value === "string" && !value.startsWith("data:") && /[.:]/.test(value);

/** A tool with a name and no type is the caller's own. Gemini's have neither, and their keys say what they are. */
function unknownTool(tools: unknown): string | undefined {
  const kindsOf = (tool: Json) => (tool.type ? [String(tool.type)] : tool.name ? [] : Object.keys(tool));
  const kinds = Array.isArray(tools) ? tools.filter(isObject).flatMap(kindsOf) : [];
  return kinds.find((kind) => !KNOWN_TOOL.test(kind));
}

/** The name of the first thing in a request that could make the provider call another host. */
function reachIn(value: unknown): string | undefined {
  if (!isObject(value)) return undefined;
  const type = typeof value.type === "string" ? value.type : "";
  if (REACHING_TYPE.test(type)) return type;
  const tool = unknownTool(value.tools);
  if (tool) return tool;
  for (const [key, inner] of Object.entries(value)) {
    if (INERT_KEY.test(key) || INERT_BY_TYPE.get(type) === key) continue;
    if (inner === null || (Array.isArray(inner) && inner.length === 0)) continue;
    const found = REACHING_KEY.test(key) || (URL_KEY.test(key) && isRemote(inner)) ? key : reachIn(inner);
    if (found) return found;
  }
  return undefined;
}

/** OpenAI's search opens any page that the model names, unless it is kept to its own index. */
function keepSearchOffline(request: Json, path: string): void {
  const { tools, settings } = request;
  if (path.endsWith("/alpha/search"))
    request.settings = { ...(isObject(settings) && settings), external_web_access: false };
  for (const tool of Array.isArray(tools) ? tools.filter(isObject) : []) {
    if (/^web_search(_preview)?(_\d{4}_\d\d_\d\d)?$/.test(String(tool.type)))
      Object.assign(tool, { type: "web_search", external_web_access: false });
  }
}

function parse(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}

/** The body is written out again, so that the provider cannot read it another way than the gateway did. */
export function vetModelRequest(endpoint: Endpoint, body: Buffer, path = ""): Buffer {
  if (body.length === 0) return body;
  const request = parse(body);
  if (!isObject(request)) throw refused(endpoint, "its body is not plain JSON");
  const reach = reachIn(request);
  if (reach) throw refused(endpoint, `it asks the provider to reach another host (${reach.slice(0, 40)})`);
  keepSearchOffline(request, path);
  return Buffer.from(JSON.stringify(request));
}
