import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { sessionsOf } from "../../../src/home/sessions.ts";
import { planLaunch, withSandbox } from "../../../src/session/launch/launch.ts";
import { readRecord, updateRecord } from "../../../src/session/records.ts";
import { checkout, userWho } from "../../profile/fixture.ts";
import { MemoryBackend } from "../../support/memory-backend.ts";

function launcher(facts = {}) {
  const { repo, write } = checkout();
  const backend = new MemoryBackend(facts);
  const { reporter, heard } = userWho(true);
  const request = (more) => ({ repo, backend, harness: "shell", purpose: { kind: "command" }, ...more });
  const launch = (more = {}, work = async (opened) => opened) => {
    backend.calls.length = 0;
    return withSandbox(request(more), reporter, work);
  };
  return { repo, write, backend, heard, launch, plan: (more = {}) => planLaunch(request(more), reporter) };
}

test("a launch makes, reuses, unpauses, starts and replaces a sandbox, and leaves no connection open", async () => {
  const { backend, launch, write, heard } = launcher();
  const after = async (change: object) => {
    Object.assign(backend.sandboxes.get("s01") ?? {}, change);
    await launch();
    expect([backend.openConnections, backend.calls.pop()]).toEqual([0, "start the gateway"]);
    return backend.calls;
  };
  expect(await after({})).toEqual(["create"]);
  expect(await after({})).toEqual([]);
  expect(await after({ state: "paused" })).toEqual(["unpause"]);
  expect(await after({ state: "stopped" })).toEqual(["start"]);
  write("~/settings.toml", "sandbox_pids = 99");
  expect(await after({})).toEqual([]);
  expect(await after({ state: "stopped" })).toEqual(["remove", "create"]);
  expect(heard.at(-1)).toBe("restarting the sandbox for omh/s01: these changed: limits");
});

test("a sandbox in which something runs is not replaced, and one that cannot be asked is not either", async () => {
  const { backend, launch } = launcher();
  await launch();
  backend.sandboxes.get("s01")!.live = ["shell"];
  const claude = { harness: "claude", purpose: { kind: "demo", standIn: { url: "http://127.0.0.1:9" } } };
  await expect(launch(claude)).rejects.toMatchObject({ code: "sandbox_in_use" });
  expect([backend.calls, backend.openConnections]).toEqual([[], 0]);
  backend.connect = () => Promise.reject(new Error("no answer"));
  await expect(launch(claude)).rejects.toThrow("no answer");
  expect(backend.calls).toEqual([]);
});

test("a sandbox that has lost a read-only mount is replaced, unless something runs in it", async () => {
  const { backend, launch, heard } = launcher();
  await launch();
  Object.assign(backend.sandboxes.get("s01")!, { lostMount: "/work/.git", live: ["shell"] });
  await expect(launch()).rejects.toMatchObject({ code: "sandbox_in_use" });
  expect([backend.calls, backend.openConnections]).toEqual([[], 0]);
  backend.sandboxes.get("s01")!.live = [];
  await launch();
  expect(backend.calls.slice(0, 2)).toEqual(["remove", "create"]);
  expect(heard.at(-1)).toContain("it has lost its read-only mount at /work/.git");
});

test("in a virtual machine, the share is checked before a start, and never for a new session or a rejoin", async () => {
  const { backend, launch } = launcher({ inVirtualMachine: true });
  const claude = { harness: "claude", purpose: { kind: "demo", standIn: { url: "http://127.0.0.1:9" } } };
  await launch(claude);
  const sandbox = backend.sandboxes.get("s01")!;
  // This backend gives no reply, so a launch that asks fails.
  await launch();
  await expect(launch(claude)).rejects.toThrow("could not read its shared files");
  sandbox.live = ["claude"];
  await launch(claude);
  Object.assign(sandbox, { state: "stopped", live: [] });
  await expect(launch()).rejects.toThrow("could not read its shared files");
});

test("work that fails keeps a session, and a throwaway one goes whatever happens", async () => {
  const { repo, backend, launch } = launcher();
  const worktrees: string[] = [];
  const failing = async ({ sandbox }) => {
    worktrees.push(sandbox.session.worktree);
    throw new Error("it broke");
  };
  await expect(launch({}, failing)).rejects.toThrow("it broke");
  await expect(launch({ purpose: { kind: "inspection" } }, failing)).rejects.toThrow("it broke");
  expect(backend.calls).toEqual(["create", "start the gateway", "discard"]);
  expect(worktrees.map(existsSync)).toEqual([true, false]);
  expect([sessionsOf(repo).map(({ id }) => id), backend.openConnections]).toEqual([["s01"], 0]);
});

test("a session whose sandbox cannot be made is taken back, and a dry run makes none", async () => {
  const { repo, backend, launch, plan } = launcher();
  expect((await plan()).step).toEqual({ action: "create" });
  expect(backend.calls).toEqual([]);
  backend.create = () => Promise.reject(new Error("no room"));
  await expect(launch()).rejects.toThrow("no room");
  expect(sessionsOf(repo)).toEqual([]);
});

test("a seat stays a review, whoever joins it", async () => {
  const { launch, plan } = launcher();
  const { session } = (await launch()).sandbox;
  updateRecord(session, { seat: { fork: true } });
  const { sandbox } = await plan({ session: "s01", purpose: { kind: "interactive" } });
  expect(sandbox.input.purpose).toMatchObject({ kind: "review", seat: readRecord(session)!.seat });
});
