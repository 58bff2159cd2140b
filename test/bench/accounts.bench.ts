import { join } from "node:path";
import { BIN } from "../support/world.ts";
import { interleaved, ms, timeToPrompt, withWorld } from "./measure.ts";
import { SMALL } from "./repositories.ts";

export default function (): Promise<string[][]> {
  return withWorld(SMALL, async (world) => {
    const login = btoa(JSON.stringify({ claudeAiOauth: { accessToken: "made-up" } }));
    const files = { "/home/agent/.claude/.credentials.json": login };
    world.write(
      join(world.home, "creds/claude/login/account.json"),
      JSON.stringify({ format: 1, savedAt: "", files }),
    );
    await world.ok(["auth", "set", "claude", "key"], { input: "made-up" });
    for (const account of ["login", "key"]) await world.ok(["--new", "-a", account, "claude", "--version"]);
    const rejoin = (id: string) => () => timeToPrompt(world, [process.execPath, BIN, id, "shell"]);
    const [withLogin, withKey] = await interleaved(9, rejoin("s01"), rejoin("s02"));
    return [["Rejoin: what a stored login adds to a key", ms(withLogin - withKey), "10 ms"]];
  });
}
