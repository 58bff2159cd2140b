import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { listNames, writeAtomic } from "../../src/core/files.ts";
import { approve, recordPages, startProvider } from "./oauth.ts";
import { startWithStandIn } from "./stand-in.ts";
import { newWorld } from "./world.ts";

/** The real harness logs in to a server, and omh refreshes that login between two of the harness's calls. Codex takes no client secret. */
export async function expectServerLoginRefreshed(harness: string, ...args: string[]): Promise<void> {
  const [w, { url, port, state }] = [
    newWorld(),
    await startProvider(harness === "codex" ? undefined : "client-s3cret"),
  ];
  recordPages(w);
  await w.ok(["allow", `localhost:${port}`]);
  await w.ok(["config", "mcp", "add", "tracker", `${url}/mcp`]);
  const login = w.terminal(["auth", "mcp", "tracker", harness]);
  await approve(w, () => login.screen());
  await login.waitFor("in to tracker");
  expect(await login.exited).toBe(0);

  const requests = await startWithStandIn(w, harness, [
    { call: "tickets" },
    // Codex stops waiting for a command after ten seconds.
    ...Array(4).fill({ shell: "touch called; until [ -e refreshed ]; do sleep 0.1; done" }),
    { call: "tickets" },
    { say: "Done" },
  ]);
  const file = listNames(join(w.home, "keys"))
    .map((key) => join(w.home, "keys", key, "mcp", harness))
    .flatMap((folder) => (listNames(folder).length > 0 ? join(folder, "account.json") : []))[0]!;
  const account = JSON.parse(readFileSync(file, "utf8"));
  const [[path, tokens]] = Object.entries<string>(account.files) as [[string, string]];
  account.servers.tracker.aheadMs = 1;
  const endAt = (time: number) => {
    const changed = atob(tokens).replace(/(?<=expires_?at":)[\d.]+/i, `${time}`);
    writeAtomic(file, JSON.stringify({ ...account, files: { [path]: btoa(changed) } }));
  };
  // Codex reads the file again only in its token's last 30 seconds, and the others when they are refused.
  const rereadAt = harness === "codex" ? Date.now() + 20_000 : 0;
  if (rereadAt) endAt(rereadAt + 30_000);
  await expect.poll(() => w.sh(`cat ${path}`)).toContain(rereadAt ? `${rereadAt + 30_000}` : "access-2");
  const turn = w.ok([harness, "--", ...args]);
  await expect.poll(() => w.sh("ls")).toContain("called");
  endAt(1);
  await expect.poll(() => w.sh(`cat ${path}`)).toContain("access-3");
  expect(await w.sh(`cat ${path}`)).not.toContain("refresh-3");
  expect(state.requests.findLast((request) => request.startsWith("/token"))).toBe(
    harness === "codex" ? "/token" : `/token Basic ${btoa("made-up:client-s3cret")}`,
  );
  expect(state.exchanges[1]).toEqual({
    ...{ grant_type: "refresh_token", refresh_token: "refresh-2" },
    ...{ client_id: "made-up", resource: `${url}/mcp` },
  });
  await sleep(Math.max(0, rereadAt + 2000 - Date.now()));
  await w.sh("touch refreshed");
  await turn;
  expect((await requests()).at(-1)?.text).toContain("Seen with access-3");
  expect(state.reused).toBe(0);
}
