import { expect, test } from "vitest";
import { KEY, newCrew, result } from "./crew.ts";

const SLOW = { timeout: 600_000 };
const SCRIPT = [
  { when: "LATER-JOB", steps: [result("approved", "remembered")] },
  { steps: [{ say: "noted" }] },
];

async function setUp(runtime: string, ...flags: string[]) {
  const { world, model, asked } = await newCrew(SCRIPT, {});
  Object.assign(world.env, { OPENAI_API_KEY: KEY, OPENAI_BASE_URL: `${model.url}/v1` });
  const words = (word: string) => [
    "agent",
    "subscribe",
    "ada",
    "--runtime",
    runtime,
    ...flags,
    "--session",
    word,
  ];
  return {
    world,
    refusal: async (word: string) => (await world.omh(words(word))).stderr,
    /** Which of the two conversations a job carries on. */
    async remembered(word: string) {
      await world.ok(words(word));
      await world.ok(["agent", "ask", "ada", "LATER-JOB"]);
      await world.ok(["agent", "remove", "ada"]);
      return ["FIRST-TALK", "SECOND-TALK"].filter((talk) => asked("LATER-JOB").at(-1)?.text.includes(talk));
    },
  };
}

test(
  "an agent carries on a Claude Code conversation by its present name, or the last of the user's",
  SLOW,
  async () => {
    const { world, refusal, remembered } = await setUp("claude");
    await world.ok(["claude", "--", "-p", "FIRST-TALK", "--name", "work"]);
    await world.ok(["claude", "--", "-p", "/rename The Queue", "--resume", "work"]);
    await world.ok(["claude", "--", "-p", "SECOND-TALK"]);
    expect(await refusal("work")).toContain("holds a claude session called work");
    expect(await remembered("the queue")).toEqual(["FIRST-TALK"]);
    expect(await remembered("last")).toEqual(["SECOND-TALK"]);

    await world.ok(["s01", "claude", "--", "-p", "THIRD-TALK", "--name", "The Queue"]);
    expect(await refusal("The Queue")).toMatch(/several claude sessions.*in s01.*in s01/s);
  },
);

test("an agent carries on a Codex thread by its name or its id", SLOW, async () => {
  const { world, remembered } = await setUp("codex", "--model", "standin");
  const talk = async (prompt: string) =>
    /"thread_id":"([^"]+)/.exec(
      await world.ok(["codex", "--", "exec", "--json", "--model", "standin", prompt]),
    )![1];
  const [threadId, second] = [await talk("FIRST-TALK"), await talk("SECOND-TALK")];
  // What its screen's /rename sends.
  await world.sh(`coproc codex app-server
    ask() { echo "$1" >&\${COPROC[1]}; while read -r line <&\${COPROC[0]} && [[ $line != '{"id"'* ]]; do :; done; }
    ask '{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}'
    ask '${JSON.stringify({ id: 2, method: "thread/name/set", params: { threadId, name: "The Queue" } })}'`);
  expect(await remembered("The Queue")).toEqual(["FIRST-TALK"]);
  expect(await remembered(second)).toEqual(["SECOND-TALK"]);
});
