import fc from "fast-check";
import { expect, test } from "vitest";
import { needsOf } from "../../src/core/shell-needs.ts";
import { shellQuote } from "../../src/core/text.ts";

test.each<[string, string[]]>([
  ['python3 "$CLAUDE_PROJECT_DIR"/.claude/hooks/guard.py', ["python3", "</work/.claude/hooks/guard.py"]],
  ['"${GEMINI_PROJECT_DIR}/é b/guard.sh" 2>&1 >/dev/null', ["/work/é b/guard.sh"]],
  ["jq -r '.a | .b' | A=1 ruby -e 'x; y' && exit 2", ["jq", "ruby", "exit"]],
  ['if ! uv run x.py; then echo "no; go | away"; fi', ["uv", "echo", "fi"]],
  ['out="$(echo "$in" | python3 -c "print(1)")"', ["echo", "python3"]],
  ["out=$(deno run x) extra # then perl", ["deno"]],
  [
    `bash -c ${shellQuote("#!/bin/bash\n# It's a guard\nok() { true; }\nok && php x.php")}`,
    ["true", "php", "<x.php"],
  ],
  ["case $c in\n  rm|pip) bun x ;;\n  yarn) ;;\nesac", ["case", "bun", "esac"]],
  ["python3 - <<'EOF'\nimport os\nEOF\n[[ $a =~ (rm|pip) ]]\nbad=(yarn pnpm)", ["python3"]],
  ["command -v python3 && python3 guard.py", ["command"]],
  ["cd tools && ./guard && node guard.js", ["cd", "node"]],
  ['"$GUARD" --strict; ~/guard; node "$HOME"/a.js', ["/home/agent/guard", "node", "</home/agent/a.js"]],
])("%j needs %j", (script, needs) => {
  expect(needsOf(script)).toEqual(needs);
});

test("no quoted argument is taken for a program, and no text breaks the reader", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab |&;()'\"$`\\<>#\n=") });
  fc.assert(
    fc.property(text, (argument) => {
      expect(needsOf(`guard ${shellQuote(argument)}`)).toEqual(["guard"]);
      expect(needsOf(`guard; ${argument}`)).toBeInstanceOf(Array);
    }),
    { seed: 17, numRuns: 500 },
  );
});
