import { expect, onTestFinished, test } from "vitest";
import type { Script } from "../../src/guest/model/script.ts";
import { startModel } from "../../src/guest/model/server.ts";

const schema = { properties: { command: {} } };
const tools = ["Bash", "mcp__notes__recall"].map((name) => ({ name, input_schema: schema }));

async function conversations(script: Script) {
  const model = await startModel(script);
  onTestFinished(() => model.close());
  const post = (path: string, body: object) =>
    fetch(model.url + path, {
      method: "POST",
      headers: { "x-api-key": "made-up" },
      body: JSON.stringify(body),
    });
  const begin = (prompt: string) => {
    const messages: object[] = [{ role: "user", content: prompt }];
    return async () => {
      const response = await post("/v1/messages", { messages, tools });
      if (!response.ok) return response.status;
      const { content }: any = await response.json();
      messages.push({ role: "assistant", content }, { role: "user", content: "ok" });
      return content.map(({ text, name, input }: any) => text ?? [name, input]);
    };
  };
  return { model, post, begin };
}

test("conversations that share a model each follow their own scene", async () => {
  const { begin } = await conversations([
    { when: "list", steps: [{ shell: "ls" }, { say: "Listed." }, { say: "Again." }] },
    { steps: [{ say: "Asking.", call: "recall", input: { q: 1 } }, { call: "absent" }] },
  ]);
  const [one, two, other] = ["list it", "list that", "hello"].map(begin);
  expect([await one(), await two()]).toEqual([[["Bash", { command: "ls" }]], [["Bash", { command: "ls" }]]]);
  expect(await other()).toEqual(["Asking.", ["mcp__notes__recall", { q: 1 }]]);
  expect([await one(), await one(), await one()]).toEqual([["Listed."], ["Again."], ["Done."]]);
  expect(await other()).toEqual(["The harness offers no absent tool."]);
});

test("a failure and a dropped connection each happen once, and every request is recorded", async () => {
  const usage = { input: 7, output: 3 };
  const { model, begin } = await conversations([
    { fail: 429 },
    { drop: true },
    { wait: 1 },
    { say: "Fine.", usage },
  ]);
  const next = begin("go");
  expect(await next()).toBe(429);
  await expect(next()).rejects.toThrow();
  expect(await next()).toEqual(["Fine."]);
  expect(model.requests.map((request) => request.usage)).toEqual([undefined, undefined, usage]);
  expect(model.requests[0].headers["x-api-key"]).toBe("made-up");
});

test.each([
  [
    "responses",
    "/v1/responses",
    { tools: [{ name: "exec_command", parameters: { properties: { cmd: {} } } }] },
    '\\"cmd\\":\\"ls\\"',
  ],
  [
    "chat",
    "/v1/chat/completions",
    { tools: [{ function: { name: "bash", parameters: schema } }] },
    '\\"command\\":\\"ls\\"',
  ],
  [
    "gemini",
    "/v1beta/models/m:streamGenerateContent",
    { tools: [{ functionDeclarations: [{ name: "run_shell_command" }] }] },
    '"args":{"command":"ls"}',
  ],
])("it streams a shell call in the %s protocol", async (protocol, path, body, call) => {
  const { model, post } = await conversations([{ shell: "ls" }]);
  expect(await (await post(path, { ...body, stream: true })).text()).toContain(call);
  expect(model.requests[0].protocol).toBe(protocol);
});
