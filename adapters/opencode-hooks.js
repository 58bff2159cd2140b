// Hands opencode's events to omh's hook runtime.
import { execFile, spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync } from "node:fs";

const RUNTIME = "{{runtime}}";
const TRANSCRIPTS = `${process.env.HOME}/.local/share/opencode/omh`;

function transcribe(record) {
  if (!process.env.OMH_SESSION) return;
  mkdirSync(TRANSCRIPTS, { recursive: true });
  appendFileSync(`${TRANSCRIPTS}/replies.jsonl`, `${JSON.stringify(record)}\n`);
}

function call(moment, payload = {}) {
  return new Promise((resolve) => {
    const child = execFile(RUNTIME, [moment], { maxBuffer: 1 << 24 }, (error, stdout, stderr) => {
      // Status 1 is a warning. Any other failure means that the guards have not been asked.
      const hasFailed = error && error.code !== 1;
      resolve(hasFailed ? { refuse: stderr || error.message } : JSON.parse(stdout || "{}"));
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  });
}

export const omh = async () => {
  const started = new Set();
  const subagents = new Set();
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (subagents.has(sessionID)) return;
      if (!started.has(sessionID)) await call("session-start");
      started.add(sessionID);
      const { text } = await call("prompt");
      const id = `${parts.at(-1)?.id ?? "prt_"}omh`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": async ({ tool }, { args }) => {
      const { refuse } = await call("before-tool", { tool, input: args });
      if (refuse !== undefined) throw new Error(refuse);
    },
    "tool.execute.after": async ({ tool, args }, result) => {
      const { text } = await call("after-tool", { tool, input: args });
      if (!text) return;
      if (Array.isArray(result.content)) result.content.push({ type: "text", text });
      else result.output += `\n\n${text}`;
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part } = properties ?? {};
      if (type === "message.updated" && info.time.completed) transcribe(info);
      if (part?.type === "text" && part.time?.end && !subagents.has(part.sessionID)) transcribe(part);
      if (type === "session.created" && info.parentID) subagents.add(info.id);
      if (type === "session.compacted") started.delete(properties.sessionID);
      if (type === "permission.asked" || type === "question.asked") await call("asking");
      // Nobody awaits an event, and a headless run exits straight after this one.
      if (type === "session.idle" && !subagents.has(properties.sessionID)) {
        spawnSync(RUNTIME, ["turn-end"], { stdio: "ignore" });
      }
    },
  };
};
