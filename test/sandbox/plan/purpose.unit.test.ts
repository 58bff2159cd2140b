import { expect, test, vi } from "vitest";
import { context, withContext } from "../../../src/core/context.ts";
import { loadAdapter } from "../../../src/harness/adapter.ts";
import { newSession } from "../../../src/home/sessions.ts";
import { loadProfile } from "../../../src/profile/profile.ts";
import { dockerBackend } from "../../../src/sandbox/docker/backend.ts";
import { plannedSandbox } from "../../../src/session/launch/inputs.ts";
import { checkout, own, servers } from "../../profile/fixture.ts";
import { MemoryBackend } from "../../support/memory-backend.ts";

const standIn = { url: "http://127.0.0.1:9" };
const adjust = (profile) => profile;
const PURPOSES = {
  interactive: { kind: "interactive" },
  command: { kind: "command" },
  demo: { kind: "demo", standIn },
  job: { kind: "job", job: "j1" },
  review: { kind: "review", seat: { fork: false } },
  "a fork's review": { kind: "review", seat: { fork: true } },
  prefetch: { kind: "prefetch", standIn, seat: { fork: false, prefetched: "draft", prefetches: true } },
  trial: { kind: "trial", standIn },
  inspection: { kind: "inspection" },
  login: { kind: "login", adjust },
  "account check": { kind: "account check", adjust },
  "account check in a seat": { kind: "account check", adjust, seat: { fork: false } },
};

/** A checkout whose user has one of everything. */
function planner() {
  const { repo, world } = checkout({
    "package.json": "{}",
    ".env": "TOKEN=made-up-carried",
    ".omh/hooks/theirs.json": JSON.stringify({ on: "turn-end", run: "true" }),
    "~/rules/mine.md": "Be kind.",
    "~/mcp.json": servers({ far: { url: "https://far.test/mcp" } }),
    "~/settings.toml": `approvals = "ask"
      carry_in = [".env"]
      allow_hosts = ["listed.test"]
      ports = [3000]
      env = { PRIVATE = "made-up-private" }
      harness.claude = { model = "opus", theme = "dark" }`,
  });
  world.write(`${world.userHome}/.npmrc`, "registry=https://npm.test/\n//npm.test/:_authToken=made-up-npm\n");
  const env = { HOME: world.userHome, OMH_HOME: world.home, ANTHROPIC_API_KEY: "made-up-key" };
  return (purpose, backend = new MemoryBackend(), platform = "linux") =>
    withContext({ ...context(), env, platform }, () =>
      plannedSandbox(backend, newSession(repo, "s01"), {
        purpose,
        profile: loadProfile(repo),
        adapter: loadAdapter("claude"),
        harness: "claude",
      }),
    );
}

/** Read from what the sandbox would really be given, and not from the table of permissions. */
function given({ session, input, plan }): string {
  const { settings, rules, hooks, mcp } = input.profile;
  const { listed, routes } = input.network.grant;
  const writes = (source) => plan.mounts.some((mount) => mount.source === source && !mount.readOnly);
  const has = {
    approvals: settings.approvals === "ask",
    cache: writes(`omh-${session.repo.key}-cache`),
    carried: plan.mounts.some(({ target }) => target === "/omh/carry"),
    history: settings.history === "trunk",
    hosts: listed.includes("listed.test"),
    identity: !settings.isPublic,
    key: routes.some(({ key }) => key === "made-up-key"),
    mine: own(rules).includes("mine"),
    notes: plan.mounts.some(({ target }) => target.includes("notes")),
    ports: settings.ports.length > 0,
    private: "PRIVATE" in plan.env,
    registry: JSON.stringify(routes).includes("made-up-npm"),
    server: own(mcp).includes("far"),
    theirs: own(hooks).includes("theirs"),
    theme: "theme" in settings.harness.claude,
    worktree: writes(session.worktree),
  };
  return Object.keys(has)
    .filter((name) => has[name])
    .join(" ");
}

const ALL =
  "approvals cache carried history hosts identity key mine notes ports private registry server theirs theme worktree";
const allBut = (...names: string[]) =>
  ALL.split(" ")
    .filter((name) => !names.includes(name))
    .join(" ");

test("each purpose is given what it needs, and no more", () => {
  const plan = planner();
  const all = Object.entries(PURPOSES).map(([name, purpose]) => [name, given(plan(purpose))]);
  expect(Object.fromEntries(all)).toEqual({
    interactive: ALL,
    command: ALL,
    demo: allBut("key"),
    job: allBut("approvals"),
    review: "history identity key mine registry theirs",
    "a fork's review": "history key theirs",
    prefetch: "identity mine registry theirs",
    trial: allBut("history", "key"),
    inspection: allBut("history"),
    login: "hosts private server theme worktree",
    "account check": "hosts key private server theme worktree",
    "account check in a seat": "key",
  });
});

test("an adjustment cannot widen a purpose", () => {
  const widen = (profile) => ({ ...profile, settings: { ...profile.settings, network: "open" } });
  const plan = planner();
  expect(plan({ kind: "account check", adjust: widen }).plan.network).not.toBe("none");
  expect(plan({ kind: "account check", adjust: widen, seat: { fork: false } }).plan.network).toBe("none");
});

const PLATFORMS = {
  "Docker on Linux": ["linux", {}],
  "rootless Podman": ["linux", { rootless: true, isPodman: true }],
  "Colima on Linux": ["linux", { inVirtualMachine: true }],
  "Docker Desktop on a Mac": ["darwin", { inVirtualMachine: true }],
};

test.for(Object.keys(PLATFORMS))("on %s, every purpose shares one image, and no secret is inside", (name) => {
  const [platform, facts] = PLATFORMS[name];
  const plan = planner();
  const backend = new MemoryBackend(facts);
  const plans = Object.values(PURPOSES).map((purpose) => plan(purpose, backend, platform).plan);
  expect(new Set(plans.map(({ stamp }) => stamp.facts.image)).size).toBe(1);
  for (const each of plans) {
    expect(JSON.stringify(each)).not.toMatch(/made-up-(key|npm|carried)/);
    expect(each.network).toBe("none");
  }
});

test("the agent is whoever owns the worktree, which a rootless engine calls 0", () => {
  vi.spyOn(process, "getuid").mockReturnValueOnce(501);
  const uidOn = (facts) => dockerBackend(new MemoryBackend(facts).engine).user.uid;
  expect([uidOn({}), uidOn({ rootless: true })]).toEqual([501, 0]);
});
