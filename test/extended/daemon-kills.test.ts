import { test } from "vitest";
import { surviveKills } from "../jobs/scenarios.ts";

test("50 kills of the daemon, at named points, lose no job and run none twice", { timeout: 1_800_000 }, () =>
  surviveKills(5),
);
