import { test } from "vitest";
import { ANTHROPIC, expectKeyOutside, type KeyedTurn } from "../gateway/keyed-turn.ts";

test.for<KeyedTurn>([
  {
    harness: "gemini",
    variables: ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
    header: "x-goog-api-key",
    args: ["-m", "gemini-2.5-pro", "-p", "look around"],
  },
  {
    harness: "kimi",
    settings: { KIMI_MODEL_NAME: "stand-in" },
    variables: ["KIMI_MODEL_API_KEY", "KIMI_MODEL_BASE_URL"],
    header: "authorization",
    path: "/v1",
    args: ["-p", "look around"],
  },
  {
    harness: "omp",
    callsOut: true,
    ...ANTHROPIC,
    args: ["-p", "--model", "anthropic/claude-sonnet-4-5", "look around"],
  },
])(
  "$harness finishes a turn through the gateway, and its key is nowhere inside",
  { timeout: 900_000 },
  expectKeyOutside,
);
