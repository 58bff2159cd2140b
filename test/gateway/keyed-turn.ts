import { expect, onTestFinished } from "vitest";
import { startModel } from "../../src/guest/model/server.ts";
import { testEngine } from "../support/teardown.ts";
import { newWorld } from "../support/world.ts";

const KEY = "sk-made-up-7f3a9c51e2d84b06";

export interface KeyedTurn {
  harness: string;
  /** The host's variables for the key and the base URL. */
  variables: [string, string];
  path?: string;
  header: string;
  args: string[];
  /** For `[env]`. */
  settings?: Record<string, string>;
  /** Whether it calls unlisted hosts of its own accord. */
  callsOut?: true;
}

export const ANTHROPIC: Pick<KeyedTurn, "variables" | "header"> = {
  variables: ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"],
  header: "x-api-key",
};

// The pattern is written so that it does not find itself in the harness's transcript.
const SEARCH = `{ cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -rsh -D skip sk-made-up /work /home /omh /tmp /etc /run /var/tmp; } 2>/dev/null |
  grep -ao -e '${KEY.slice(0, -1)}[${KEY.at(-1)}]' -e 'omh-placeholder-[0-9a-f]' | cut -c1-15 | sort -u >/work/found`;

/** A real harness searches its own sandbox, on the word of a model that is reached through the gateway. */
export async function expectKeyOutside({ harness, variables, path = "", header, args, ...more }: KeyedTurn) {
  const model = await startModel([{ shell: SEARCH }, { say: "all done" }]);
  onTestFinished(() => model.close());
  const world = newWorld();
  for (const [name, value] of Object.entries(more.settings ?? {}))
    await world.ok(["config", "set", `env.${name}`, value]);
  const env = { [variables[0]]: KEY, [variables[1]]: `${model.url}${path}` };

  expect(await world.ok([harness, ...args], { env })).toContain("all done");

  const asked = model.requests.filter(({ method }) => method === "POST");
  expect(asked.length).toBeGreaterThanOrEqual(2);
  for (const { headers } of asked) expect(headers[header]).toContain(KEY);
  expect(await world.sh("cat found")).toBe("omh-placeholder\n");
  const [{ container, blocked }] = (await world.json(["s"])).sessions;
  if (!more.callsOut) expect(blocked).toEqual([]);
  const engine = await testEngine();
  const details = await engine.ask("inspect", (client) => client.getContainer(container).inspect());
  expect(details.HostConfig.NetworkMode).toBe("none");
  expect(JSON.stringify(details)).not.toContain(KEY);
}
