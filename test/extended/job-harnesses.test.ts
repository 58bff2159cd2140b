import { expect, test } from "vitest";
import { KEY, newCrew, result } from "../jobs/crew.ts";
import { expectLoginOutside } from "../support/subscription.ts";

const ANTHROPIC = { key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL" };
const CASES = [
  { runtime: "codex", key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL", path: "/v1", model: "standin" },
  { runtime: "opencode", ...ANTHROPIC, path: "/v1", model: "anthropic/claude-sonnet-4-5" },
  { runtime: "omp", ...ANTHROPIC, path: "", model: "anthropic/claude-sonnet-4-5" },
  {
    runtime: "gemini",
    key: "GEMINI_API_KEY",
    url: "GOOGLE_GEMINI_BASE_URL",
    path: "",
    model: "gemini-2.5-pro",
  },
  { runtime: "kimi", key: "KIMI_MODEL_API_KEY", url: "KIMI_MODEL_BASE_URL", path: "/v1" },
];

test.for(CASES)(
  "$runtime implements a change, remembers it in another sandbox, and reviews it in a seat",
  { timeout: 900_000 },
  async ({ runtime, key, url, path, model: name }) => {
    const script = [
      { when: "FIRST-JOB", steps: [{ shell: "echo hi >hi.txt" }, result("implemented", "greeted")] },
      { when: "SECOND-JOB", steps: [result("approved", "remembered")] },
      { when: "THIRD-JOB", steps: [{ shell: "sed s/^+/saw-/ $OMH_PR_DIFF" }, result("approved", "read")] },
    ];
    const { world, model, asked, kinds } = await newCrew(script, {});
    for (const variable of Object.values(ANTHROPIC)) delete world.env[variable];
    Object.assign(world.env, { [key]: KEY, [url]: `${model.url}${path}` });
    const flags = ["--runtime", runtime, ...(name ? ["--model", name] : [])];
    await world.ok(["agent", "start", "ada", ...flags]);

    const { branch } = await world.json(["agent", "implement", "ada", "FIRST-JOB"]);
    expect(world.git(["show", `${branch}:hi.txt`])).toBe("hi");
    expect(await world.json(["agent", "ask", "ada", "SECOND-JOB"])).toMatchObject({
      session: "s02",
      result: { summary: "remembered" },
    });
    expect(await kinds("j2")).not.toContain("session_replaced");
    expect(asked("SECOND-JOB")[0]!.text).toContain("FIRST-JOB");

    await world.ok(["agent", "start", "rex", ...flags, "--policy", "read-only"]);
    expect(await world.json(["agent", "review", "rex", "--task", "t1", "THIRD-JOB"])).toMatchObject({
      seat: true,
      result: { summary: "read" },
    });
    expect(asked("saw-hi")).not.toEqual([]);
  },
);

test("opencode's ChatGPT login pays for a seat that has none of its tokens", { timeout: 600_000 }, () =>
  expectLoginOutside("opencode"),
);
