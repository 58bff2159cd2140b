import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { listNames, writeAtomic } from "../../src/core/files.ts";
import { approve, recordPages, startProvider } from "./oauth.ts";
import { startWithStandIn } from "./stand-in.ts";
import { newWorld } from "./world.ts";

/** The real harness logs in to a server, and omh refreshes that login between two of the harness's calls. */
export async function expectServerLoginRefreshed(harness: string, ...args: string[]): Promise<void> {
  const [w, { url, port, state }] = [newWorld(), await startProvider()];
  recordPages(w);
  await w.ok(["allow", `localhost:${port}`]);
  await w.ok(["config", "mcp", "add", "tracker", `${url}/mcp`]);
  const login = w.terminal(["auth", "mcp", "tracker", harness]);
  await approve(w, () => login.screen());
  await login.waitFor("in to tracker");
  expect(await login.exited).toBe(0);

  const requests = await startWithStandIn(w, harness, [
    { call: "tickets" },
    { shell: "touch called; until [ -e refreshed ]; do sleep 0.1; done" },
    { call: "tickets" },
    { say: "Done" },
  ]);
  const turn = w.ok([harness, "--", ...args]);
  await expect.poll(() => w.sh("ls")).toContain("called");
  const file = listNames(join(w.home, "keys"))
    .map((key) => join(w.home, "keys", key, "mcp", harness))
    .flatMap((folder) => (listNames(folder).length > 0 ? join(folder, "account.json") : []))[0]!;
  const account = JSON.parse(readFileSync(file, "utf8"));
  const [[path, tokens]] = Object.entries<string>(account.files) as [[string, string]];
  const due = atob(tokens).replace(/(?<=expires_?at":)[\d.]+/i, "1");
  writeAtomic(file, JSON.stringify({ ...account, files: { [path]: btoa(due) } }));
  await expect.poll(() => w.sh(`cat ${path}`)).toContain("refresh-3");
  expect(state.exchanges[1]).toEqual({
    ...{ grant_type: "refresh_token", refresh_token: "refresh-2" },
    ...{ client_id: "made-up", resource: `${url}/mcp` },
  });
  await w.sh("touch refreshed");
  await turn;
  expect((await requests()).at(-1)?.text).toContain(`Seen with access-${state.issued}`);
  expect(state.reused).toBe(0);
}
