// Hands omp's events to omh's hook runtime.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";

async function call(moment, payload = {}) {
  const child = spawn("{{runtime}}", [moment], { stdio: ["pipe", "pipe", "ignore"] });
  child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  const [answer, [code]] = await Promise.all([
    json(child.stdout).catch(() => ({})),
    once(child, "exit").catch(() => []),
  ]);
  // Status 1 is a warning. Any other failure means that the guards have not been asked.
  return code === 0 || code === 1
    ? answer
    : { refuse: "omh's hooks could not run, so this call is refused." };
}

// omp calls an MCP tool by writing to a path of this form, which is no edit.
const toolOf = (toolName, input) => /^xd:\/\/(mcp__.+)/.exec(input?.path)?.[1] ?? toolName;

export default (omp) => {
  // Subagents load this too, and their turns are not the user's. Only the first to start is the main agent.
  const isMain = !globalThis.omhHasMainAgent;
  globalThis.omhHasMainAgent = true;
  const onMain = (event, handler) => isMain && omp.on(event, handler);

  for (const event of ["session_start", "session_switch", "session_compact"]) {
    onMain(event, async () => void (await call("session-start")));
  }
  onMain("before_agent_start", async () => {
    const { text } = await call("prompt");
    return text ? { message: { customType: "omh", content: text, display: false } } : undefined;
  });
  onMain("agent_end", async ({ willContinue }) => void (willContinue || (await call("turn-end"))));
  omp.on("tool_approval_requested", async () => void (await call("asking")));
  omp.on("tool_call", async ({ toolName, input }) => {
    const { refuse } = await call("before-tool", { tool: toolOf(toolName, input), input });
    return refuse === undefined ? undefined : { block: true, reason: refuse };
  });
  omp.on("tool_result", async ({ toolName, input, content }) => {
    const { text } = await call("after-tool", { tool: toolOf(toolName, input), input });
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  });
};
