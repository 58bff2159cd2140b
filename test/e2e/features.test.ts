import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Step } from "../../src/guest/model/script.ts";
import { surprise, topic } from "../memory/fixture.ts";
import { startWithStandIn } from "../support/stand-in.ts";
import { holdings } from "../support/teardown.ts";
import { newWorld, type World } from "../support/world.ts";

const files = {
  "src/cart.js": "export function total(items) { return sum(items); }\nfunction sum(items) { return 0; }\n",
  "src/large.js": `export function large() {}\n${"// filler\n".repeat(1000)}`,
};

const ARGS = {
  claude: { first: ["-p"], next: ["--continue", "-p"] },
  codex: { first: ["exec"], next: ["exec", "resume", "--last"] },
};

/** Claude Code offers a server's tool only once the model has asked for it. */
function using(server: string, call: string, input: object): Step[] {
  const query = `select:mcp__${server}__${call}`;
  return [
    { call: "ToolSearch", input: { query }, optional: true },
    { call, input: { ...input } },
  ];
}

const call = (name: string, input: object, id = 1) =>
  `${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name, arguments: input } })}\n`;

const search = (w: World, session: string, query: string) =>
  w.sh("/omh/bin/graph serve", [session], { input: call("codegraph_search", { query }) });

describe.each([
  ["claude", "codex"],
  ["codex", "claude"],
] as const)("through real %s", (one, other) => {
  test(`the graph has last turn's function, and ${other} recalls a note of a removed session`, async () => {
    const w = newWorld({ files });
    const add =
      "printf 'import { total } from \"./cart.js\";\\nexport function %s%s() { return total([]) + 4242; }\\n' apply Coupon >src/coupon.js";
    const sent = await startWithStandIn(w, one, [
      {
        when: "Second",
        steps: [
          ...using("codegraph", "codegraph_explore", { query: "total" }),
          ...using("memory", "remember", surprise("Coupons round down.")),
          { say: "Found." },
        ],
      },
      {
        steps: [
          ...using("codegraph", "codegraph_search", { query: "sum" }),
          { shell: add },
          { say: "Added." },
        ],
      },
    ]);
    await w.ok([one, "--", ...ARGS[one].first, "First"]);
    expect((await sent()).at(-1)!.text).not.toContain("applyCoupon");
    await w.ok([one, "--", ...ARGS[one].next, "Second"]);
    expect((await sent()).at(-1)!.text).toContain("applyCoupon");
    await w.ok(["s01", "rm", "--yes"]);

    const recalled = await startWithStandIn(
      w,
      other,
      using("memory", "recall", { question: "how is a coupon rounded?" }),
    );
    await w.ok([other, "--", ...ARGS[other].first, "Ask"]);
    expect((await recalled()).at(-1)!.text).toMatch(
      /\[\[surprise\/coupons-round-down\]\] \(local; [\d-]+; session s01\)/,
    );
  });
});

test("each session has its own index, outside the worktree, and starts from one that no agent wrote", async () => {
  const w = newWorld({ files });
  const sent = await startWithStandIn(w, "claude", [
    { shell: "grep -c total src/cart.js" },
    { call: "Read", input: { file_path: "/work/src/cart.js" } },
    { call: "Read", input: { file_path: "/work/src/large.js" } },
    { shell: "grep -c sum src/cart.js" },
  ]);
  await w.sh("echo 'function onlyInFirst() {}' >mine.js");
  expect(await search(w, "s01", "onlyInFirst")).toContain("mine.js");
  expect(await w.sh("git status --porcelain --ignored; ls -A")).toBe("?? mine.js\n.git\nmine.js\nsrc\n");

  await w.ok(["claude", "--", "-p", "Look"]);
  const { text } = (await sent()).at(-1)!;
  const times = (words: string) => text.split(words).length - 1;
  expect(
    [
      "Code graph, 3 source files",
      "If you are looking for a symbol",
      "large.js is large",
      "cart.js is large",
    ].map(times),
  ).toEqual([1, 1, 1, 0]);

  const indexers = async () =>
    (await holdings(w.home)).containers.filter(({ labels }) => labels["omh.kind"] === "graph");
  await expect.poll(indexers).toEqual([]);
  const fresh =
    "! touch /omh/graph-base/x 2>/dev/null || echo writable; ls -A /omh/graph; ! grep -rq onlyInFirst /omh/graph-base || echo leaked; /omh/bin/graph map";
  expect(await w.sh(fresh, ["--new"])).toMatch(
    /^Code graph, 2 source files: src\/ 2\.\nMost used: sum \(src\/cart.js\)/,
  );
  expect(await search(w, "s02", "onlyInFirst")).not.toContain("mine.js");
  const madeAt = (folder: string) =>
    `new (require("node:sqlite").DatabaseSync)("file:${folder}/index/codegraph.db?immutable=1").prepare("select max(updated_at) t from nodes").get().t`;
  expect(
    await w.sh(`/opt/codegraph/node -p '${madeAt("/omh/graph")} === ${madeAt("/omh/graph-base")}'`),
  ).toBe("true\n");

  await w.sh("echo damaged >/omh/graph/index/codegraph.db");
  expect(await search(w, "s02", "total")).toContain("src/cart.js");
  await w.ok(["s02", "claude", "--", "--version"]);
  expect(await w.sh("ls /omh/graph/index")).toContain("codegraph.db");
  await w.ok(["s02", "rm", "--yes"]);
  expect(
    readdirSync(join(w.home, "run"), { recursive: true }).filter((path) => path.includes("s02")),
  ).toEqual([]);
});

test("ten sessions that write at once lose no note, and none can write the team's", async () => {
  const w = newWorld({ files: { ".omh/notes/ours.md": topic("ours", "From the team.") } });
  const sessions = Array.from({ length: 10 }, (_, n) => `s${`${n + 1}`.padStart(2, "0")}`);
  for (const _ of sessions) await w.sh("true", ["--new"]);
  const notesOf = (session: string) => [
    ...Array.from({ length: 10 }, (_, n) => `Note ${n} of ${session}.`),
    `Shared. By ${session}.`,
  ];
  const answers = await Promise.all(
    sessions.map((session) => {
      const input = notesOf(session)
        .map((observed, id) => call("remember", surprise(observed), id))
        .join("");
      return w.sh("/omh/bin/on-demand memory", [session], { input });
    }),
  );
  const { notes, faults } = await w.json(["memory"]);
  expect([notes.filter(({ layer }: any) => layer === "local").length, faults]).toEqual([101, []]);
  expect(answers.filter((answer) => answer.includes("the key surprise/shared is taken"))).toHaveLength(9);

  const tamper = "cat /omh/notes/team/ours.md; touch /omh/notes/team/new.md 2>&1 || true";
  expect(await w.sh(tamper)).toMatch(/From the team\.\n.*Read-only file system/);
  await w.ok(["memory", "rm", "ours"]);
  expect(await w.sh("ls /omh/notes/team")).toBe("");
});

test("a feature that is off is in neither the image nor the mounts, and one that is on writes nothing into the checkout", async () => {
  const w = newWorld();
  const plan = () => w.ok(["--dry-run", "--new", "claude"], { env: { ANTHROPIC_API_KEY: "made-up" } });
  await w.sh("true");
  expect(existsSync(join(w.repo, ".omh"))).toBe(false);
  expect(await plan()).toMatch(/\/omh\/graph[\s\S]*\/omh\/notes/);
  await w.ok(["repo", "disable", "codegraph"]);
  await w.ok(["repo", "disable", "memory"]);
  expect(await plan()).not.toMatch(/graph|notes/);
  expect(await w.sh("ls -d /opt/codegraph /omh/graph /omh/notes 2>/dev/null || true", ["--new"])).toBe("");
  expect((await w.omh(["graph"])).stderr).toContain("omh repo enable codegraph");
});

test("doctor fails a feature whose server is broken", async () => {
  const w = newWorld();
  await w.sh("true");
  const [build] = readdirSync(join(w.home, "guest"));
  const rows = async () => {
    const { checks } = JSON.parse((await w.omh(["--json", "doctor", "claude"])).stdout);
    return ["codegraph", "memory"].map((name) => checks.find((check: any) => check.name === name).status);
  };
  expect(await rows()).toEqual(["pass", "pass"]);
  for (const program of ["graph-index.mjs", "memory.mjs"])
    w.write(join(w.home, "guest", build, program), "process.exit(1)");
  expect(await rows()).toEqual(["fail", "fail"]);
});
