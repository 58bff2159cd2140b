import { join } from "node:path";
import { pointAtStandIn } from "../support/stand-in.ts";
import type { World } from "../support/world.ts";
import { addLargeProfile } from "./full-home.ts";
import { interleaved, ms, timed, withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";

const CALLS = 200;

async function startClaude(world: World): Promise<void> {
  pointAtStandIn(world, "claude");
  await world.ok(["claude", "--", "--version"]);
}

/** The two calls around one shell command, with a guard of the user's that lets it by. */
async function hookTime(world: World): Promise<number> {
  const guard = {
    on: "before-tool",
    tools: ["shell"],
    when: "[[ $OMH_TOOL_COMMAND == *sudo* ]]",
    refuse: "No.",
  };
  world.write(join(world.home, "hooks", "guard.json"), JSON.stringify(guard));
  const payload = JSON.stringify({ tool_name: "Bash", tool_input: { command: "ls" } });
  const script = `start=$(date +%s%N)
    for _ in $(seq ${CALLS}); do for at in before after; do /omh/bin/hook $at-tool <<<'${payload}'; done; done
    echo $(($(date +%s%N) - start))`;
  return Number(await world.sh(script)) / 1e6 / CALLS;
}

export default function (): Promise<string[][]> {
  return withWorld(SMALL, (plain) =>
    withWorld(SMALL, async (large) => {
      addLargeProfile(large);
      await Promise.all([plain, large].map(startClaude));
      const [without, withProfile] = await interleaved(
        20,
        ...[plain, large].map((world) => () => timed(() => world.sh(":"))),
      );
      const [doctor] = await interleaved(5, () => timed(() => plain.ok(["doctor", "claude"])));
      return [
        ["omh doctor claude", ms(doctor), "3000 ms"],
        ["Rejoin: what 200 skills and 20 servers add", ms(withProfile - without), "30 ms"],
        ["Hooks with nothing to say, per tool call", ms(await hookTime(plain)), "15 ms"],
      ];
    }),
  );
}
