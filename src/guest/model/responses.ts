import type { Tree } from "../../core/tree.ts";
import { type Protocol, type Reply, type Tool, treesIn, typed } from "./protocol.ts";

function toolsIn(list: unknown, namespace?: string): Tool[] {
  return treesIn(list).flatMap(({ type, name = type, tools, parameters }): Tool[] => {
    if (type === "namespace") return toolsIn(tools, String(name));
    if (type !== "custom" || name !== "exec") return [{ name: String(name), namespace, schema: parameters }];
    // Codex gives its own models one tool that runs JavaScript, and puts the shell behind it.
    return [{ name: "exec_command", namespace, scriptedBy: name, schema: { properties: { cmd: {} } } }];
  });
}

function callItem({ id, tool: { name, namespace, scriptedBy }, input }: NonNullable<Reply["call"]>): Tree {
  const json = JSON.stringify(input);
  if (!scriptedBy) return { type: "function_call", call_id: id, name, namespace, arguments: json };
  const script = `text(await tools.${name}(${json}));`;
  return { type: "custom_tool_call", call_id: id, name: scriptedBy, namespace, input: script };
}

function whole({ id, model, text, call, usage }: Reply) {
  const output: Tree[] = [];
  if (text) {
    output.push({
      type: "message",
      id: `msg_${id}`,
      role: "assistant",
      content: [{ type: "output_text", text }],
    });
  }
  if (call) output.push({ id: `fc_${id}`, status: "completed", ...callItem(call) });
  const tokens = {
    input_tokens: usage.input,
    output_tokens: usage.output,
    total_tokens: usage.input + usage.output,
  };
  return { id, object: "response", model, status: "completed", output, usage: tokens };
}

export const responses: Protocol = {
  name: "responses",
  path: /\/responses$/,
  messages: (body) => treesIn(body.input),
  tools: (body) => [body, ...treesIn(body.input)].flatMap(({ tools }) => toolsIn(tools)),
  whole,
  stream(reply) {
    const response = whole(reply);
    return [
      typed("response.created", { response: { id: reply.id, model: reply.model, created_at: 0 } }),
      ...response.output.flatMap((item, output_index) => [
        typed("response.output_item.added", { output_index, item: { ...item, content: [] } }),
        ...(item.content
          ? [typed("response.output_text.delta", { item_id: item.id, delta: reply.text })]
          : []),
        typed("response.output_item.done", { output_index, item }),
      ]),
      typed("response.completed", { response }),
    ];
  },
};
