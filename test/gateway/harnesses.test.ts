import { test } from "vitest";
import { ANTHROPIC, expectKeyOutside, type KeyedTurn } from "./keyed-turn.ts";

test.for<KeyedTurn>([
  { harness: "claude", ...ANTHROPIC, args: ["-p", "look around"] },
  {
    harness: "codex",
    variables: ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
    header: "authorization",
    path: "/v1",
    args: ["exec", "-m", "standin", "look around"],
  },
  {
    harness: "opencode",
    ...ANTHROPIC,
    path: "/v1",
    args: ["run", "--title", "t", "-m", "anthropic/claude-sonnet-4-5", "look around"],
  },
])(
  "$harness finishes a turn through the gateway, and its key is nowhere inside",
  { timeout: 900_000 },
  expectKeyOutside,
);
