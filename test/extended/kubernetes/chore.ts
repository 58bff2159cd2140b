import { join } from "node:path";
import { stringify } from "smol-toml";
import { newCrew, type Prepare } from "../../jobs/crew.ts";

/** A harness that does next to nothing, so that what is measured is the runner. It counts each run at the model, and never ends if told to HOLD. */
const CHORE = String.raw`#!/bin/bash
[[ $1 == --version ]] && exec echo 1
chore=$(grep -o 'chore-[0-9]*' <<<"$1" | head -n 1)
curl -fsS -o /dev/null -H "x-api-key: $ANTHROPIC_API_KEY" -H content-type:application/json "$ANTHROPIC_BASE_URL/v1/messages" \
  -d '{"model":"any","max_tokens":1,"messages":[{"role":"user","content":"'"$chore"'."}]}' || exit
[[ $1 == *HOLD* ]] && exec sleep infinity
echo "$chore" >>runs && git add runs && git commit -qm "$chore" || exit
jq -nc --arg result '{"omh_result":{"decision":"implemented","summary":"done"}}' '{$result}'
`;

export const CHORE_ADAPTER = stringify({
  ...{ name: "chore", bin: "chore", version: "1" },
  install: `cat >/usr/local/bin/chore <<'END'\n${CHORE}END\nchmod +x /usr/local/bin/chore\n`,
  providers: [
    {
      ...{ name: "anthropic", keys: ["ANTHROPIC_API_KEY"], header: "x-api-key: {{key}}" },
      ...{ "base-url": "https://api.anthropic.com", "base-url-variable": "ANTHROPIC_BASE_URL" },
    },
  ],
  args: { headless: ["{{prompt}}"] },
  read: { output: [{ message: "result" }] },
});

export async function choreCrew(prepare: Prepare) {
  const crew = await newCrew([{ say: "Go ahead." }], {}, prepare);
  const { world } = crew;
  world.write(join(world.home, "adapters/chore.toml"), CHORE_ADAPTER);
  await world.ok(["agent", "start", "ada", "--runtime", "chore", "--fresh"]);
  return crew;
}
