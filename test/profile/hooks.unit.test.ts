import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shipped } from "../../src/core/paths.ts";
import { textParts } from "../../src/profile/hook-text.ts";
import { parseHook } from "../../src/profile/hooks.ts";
import { loadProfile } from "../../src/profile/profile.ts";
import { refusal } from "../support/refusals.ts";
import { checkout } from "./fixture.ts";

test.each([
  [[], /must be one JSON object/],
  [{ event: "Stop", run: "x" }, /unknown field `event`.*omh's is `on`/s],
  [{ on: "turn-end", injct: "x" }, /unknown field `injct`.*Did you mean inject/s],
  [{ run: "x" }, /`on` is missing/],
  [{ on: "PreToolUse", run: "x" }, /`on` cannot be "PreToolUse".*before-tool/s],
  [{ on: "turn-end" }, /a hook does nothing without `run`/],
  [{ on: "before-tool", when: "grep\u00a0-q x", refuse: "No" }, /`when` has a no-break space/],
  [{ on: "turn-end", run: " " }, /`run` must be text/],
  [{ on: "turn-end", run: "x", inject: "y" }, /not both `run` and `inject`/],
  [{ on: "turn-end", run: "x", capture: "y" }, /`capture` needs `inject`/],
  [{ on: "after-tool", refuse: "x" }, /`refuse` cannot block anything at after-tool/],
  [{ on: "after-tool", tools: ["Bash"], run: "x" }, /`tools` cannot be \["Bash"\].*shell/s],
  [{ on: "turn-end", tools: ["edit"], run: "x" }, /`tools` means nothing at turn-end/],
  [{ on: "session-start", inject: "costs $5" }, /`\$` that names no variable.*`\$\$`/s],
  [{ on: "session-start", inject: "on $(date)" }, /cannot run `\$\(...\)`.*capture/s],
  [{ on: "before-tool", refuse: `\${A:-b}` }, /`refuse` has a `\$\{`/],
])("%j is rejected", (value, expected) => {
  const said = refusal("invalid_settings", () => parseHook("x", value, "/hooks/x.json", "yours"));
  expect(said).toMatch(/^\/hooks\/x.json: /);
  expect(said).toMatch(expected);
});

test("a hook saved with CRLF and a BOM works, and a truncated one names its line", () => {
  const { repo, write } = checkout({
    "~/hooks/a.json":
      '\ufeff{\r\n"on": "before-tool",\r\n"capture": "date",\r\n"inject": "$$5 at $OMH_CAPTURE"\r\n}\r\n',
  });
  expect(loadProfile(repo).hooks[0]).toMatchObject({
    capture: "date",
    action: { kind: "inject", text: "$$5 at $OMH_CAPTURE" },
  });
  write("~/hooks/a.json", '{\n"on": "turn-end",\n"run": "ma');
  expect(refusal("invalid_settings", () => loadProfile(repo))).toMatch(/a.json:3:\d+: not valid JSON/);
});

test("any text comes back whole once its dollar signs are doubled", () => {
  const text = fc.string({ unit: fc.constantFrom("$", "{", "}", "(", "A", " ", "\n", "é") });
  const roundTrip = fc.property(text, (literal) => {
    const parts = textParts(literal.replaceAll("$", "$$$$"));
    expect(parts.map((part) => ("literal" in part ? part.literal : "!")).join("")).toBe(literal);
  });
  fc.assert(roundTrip, { seed: 1 });
});

test("tdd-guard refuses a source file until its paired test changes", () => {
  const { world, write } = checkout();
  const pairs = {
    "src/my cart.ts": "test/shop/my cart.test.ts",
    "app/[id].tsx": "app/[id].test.tsx",
    "pkg/tax.py": "tests/test_tax.py",
    "api/user.go": "api/user_test.go",
    "src/parse.rs": "tests/parse.rs",
  };
  const files = [...Object.entries(pairs).flat(), "src/alone.ts", "other/user.go"];
  const cwd = world.makeRepo("paired", Object.fromEntries(files.map((file) => [file, "one"])));
  const guard = shipped("images", "guest", "tests-untouched");
  const refused = () =>
    files.filter((file) => spawnSync(guard, [`${cwd}/${file}`], { env: world.env }).status === 0);
  expect(refused()).toEqual(Object.keys(pairs));
  for (const file of Object.values(pairs)) write(`../paired/${file}`, "two");
  expect(refused()).toEqual([]);
  world.git(["commit", "-qam", "Add failing tests"], cwd);
  expect(refused()).toEqual([]);
  world.git(["commit", "-q", "--allow-empty", "-m", "Move on"], cwd);
  expect(refused()).toEqual(Object.keys(pairs));
});

test.each([
  [{ when: "true", refuse: "No.", timeout: 591 }, "`timeout` cannot be 591"],
  [{ when: "true", refuse: "No.", timeout: "5" }, '`timeout` cannot be "5"'],
  [{ when: "true", run: "make", timeout: 5 }, "`timeout` limits only"],
])("the timeout of %j is refused", (fields, fault) => {
  expect(() => parseHook("a", { on: "before-tool", ...fields }, "a.json", "yours")).toThrow(fault);
});
