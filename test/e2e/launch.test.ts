import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inspectContainer, pauseContainer, removeContainer } from "../../src/engine/containers.ts";
import { writeBashAdapter } from "../support/adapters.ts";
import { holdings, testEngine } from "../support/teardown.ts";
import { newWorld, type World } from "../support/world.ts";

const sessions = async (world: World, cwd?: string) => (await world.json(["s"], { cwd })).sessions;
const containerOf = async (world: World) =>
  (await inspectContainer(await testEngine(), (await sessions(world))[0].container))!;

test("the sandbox has the worktree and its own repository, and nothing else of the host", async () => {
  const world = newWorld({ files: { "old.txt": "history\n" } });
  world.git(["mv", "old.txt", "new.txt"]);
  world.git(["commit", "-qm", "Second"]);
  world.write("untracked.txt", "private\n");
  await world.sh("true");
  const registration = join(world.repo, ".git/worktrees", readdirSync(join(world.repo, ".git/worktrees"))[0]);
  const [{ worktree }] = await sessions(world);
  const snapshot = () =>
    [join(registration, "gitdir"), join(registration, "commondir"), join(worktree, ".git")].map((file) =>
      readFileSync(file, "hex"),
    );
  const before = snapshot();

  const list = await world.sh(
    "git worktree prune; git worktree repair >/dev/null 2>&1 || true; git worktree list",
  );
  expect(list).toMatch(/^\/work +\w+ \[omh\/s01\]$/m);
  expect(list).not.toContain("prunable");
  expect(snapshot()).toEqual(before);
  expect(await world.sh("ls; git rev-list --all --count; git remote; git status --short")).toBe(
    "new.txt\n2\n",
  );
  expect(
    await world.sh(
      `test ! -e ${world.repo}; find /run /var/run /omh/sock -name 'docker*.sock'; ls /sys/class/net`,
    ),
  ).toBe("lo\n");
  expect(await world.sh("getent hosts localhost $(hostname) | cut -d' ' -f1 | sort -u")).toBe("127.0.0.1\n");
  expect(await world.sh("grep -E 'CapEff|NoNewPrivs' /proc/self/status")).toMatch(
    /CapEff:\s+0+\nNoNewPrivs:\s+1/,
  );
  expect(world.git(["status", "--short"])).toBe("?? untracked.txt");
});

test("with no terminal, bytes and the exit code pass through untouched", async () => {
  const world = newWorld();
  await world.sh("true");
  const input = randomBytes(3_000_000);
  const result = await world.omh(
    ["shell", "-c", 'cat; printf "%s" "$1" >&2; exit 42', "bash", "a 'b'\n$(c) é"],
    { input },
  );
  expect(result.bytes.equals(input)).toBe(true);
  expect([result.code, result.stderr]).toEqual([42, "a 'b'\n$(c) é"]);
});

test("sessions are made, chosen and based as asked", async () => {
  const world = newWorld();
  world.git(["tag", "first"]);
  world.write("later.txt", "x\n");
  world.git(["add", "."]);
  world.git(["commit", "-qm", "Later"]);
  mkdirSync(join(world.repo, "sub"));
  const who = "echo $OMH_SESSION $(ls)";
  expect(await world.sh(who)).toBe("s01 README.md later.txt\n");
  expect(await world.sh(who, ["--new", "--base", "first", "--name", "old-one"])).toBe("s02 README.md\n");
  expect(await world.sh(who, [], { cwd: join(world.repo, "sub") })).toMatch(/^s02/);
  expect(await world.sh(who, ["s01"])).toMatch(/^s01/);
  expect(await world.sh(who)).toMatch(/^s01/);
  expect(await world.sh(who, ["old-one"])).toMatch(/^s02/);
  expect(await world.ok(["s"])).toMatch(/s01 +shell +up.*\ns02 old-one +shell +up/);
  expect(await world.ok(["s", "down", "--all"])).toBe("s01  stopped\ns02  stopped\n");
  expect((await sessions(world)).map(({ state }) => state)).toEqual(["stopped", "stopped"]);
});

test("launches at once share a session, unless each is new", async () => {
  const world = newWorld();
  const launch = (...flags: string[]) => world.sh("test -e README.md; echo $OMH_SESSION", flags);
  expect(await Promise.all([launch(), launch(), launch()])).toEqual(["s01\n", "s01\n", "s01\n"]);
  expect((await Promise.all([launch("--new"), launch("--new")])).sort()).toEqual(["s02\n", "s03\n"]);
});

test("checkouts with awkward or equal names each get their own sandbox", async () => {
  const world = newWorld();
  const env = { OMH_HOME: world.home };
  for (const name of ["a/api", "b/api", "My App: 1,2", ".dots", "日本語"]) {
    const cwd = world.makeRepo(name, { "name.txt": name });
    expect(await world.sh("cat name.txt", [], { cwd, env })).toBe(name);
  }
});

test("a sandbox is reused, restarted or left alone as its stamp and its programs say", async () => {
  const world = newWorld();
  writeBashAdapter(world, "idle");
  const idle = (...args: string[]) => world.omh(["idle", "-c", ...args]);
  expect((await idle("echo work > kept.txt")).code).toBe(0);
  const { id: first } = await containerOf(world);
  expect((await idle("true")).stderr).not.toContain("restarting");
  await world.ok(["s", "down"]);
  await idle("true");
  expect((await containerOf(world)).id).toBe(first);

  await world.ok(["repo", "set", "sandbox_pids", "999"]);
  expect(await world.omh(["shell", "-c", "cat kept.txt"])).toMatchObject({
    stdout: "work\n",
    stderr: expect.stringContaining("out of date: these changed: limits"),
  });
  expect((await containerOf(world)).id).toBe(first);
  expect((await idle("true")).stderr).toMatch(/restarting the sandbox for omh\/s01: these changed: limits/);
  const { id: second } = await containerOf(world);
  expect(second).not.toBe(first);

  const live = idle("touch started; until test -e finish; do sleep 0.05; done");
  await world.sh("until test -e started; do sleep 0.05; done");
  await world.ok(["repo", "set", "sandbox_pids", "998"]);
  expect((await idle("true")).stderr).toMatch(/limits\. They wait for a restart/);
  const refused = await world.refusal("sandbox_in_use", ["claude", "--version"], {
    env: { ANTHROPIC_API_KEY: "made-up" },
  });
  expect(refused).toMatch(
    /s01 is running idle.*harness changes from idle to claude.*omh s01 down.*omh --new claude/s,
  );
  await world.sh("touch finish");
  expect((await live).code).toBe(0);
  expect((await containerOf(world)).id).toBe(second);
});

test("a container that is paused, gone or cut off from its worktree comes back", async () => {
  const world = newWorld();
  const engine = await testEngine();
  await world.sh("echo work > kept.txt; git add .; git commit -qm Kept");
  const [{ container, worktree }] = await sessions(world);
  await pauseContainer(engine, container);
  expect((await sessions(world))[0].state).toBe("up");
  expect(await world.sh("cat kept.txt")).toBe("work\n");
  await removeContainer(engine, container);
  expect(await world.sh("cat kept.txt")).toBe("work\n");
  rmSync(worktree, { recursive: true });
  const result = await world.omh(["shell", "-c", "cat kept.txt"]);
  expect(result.stderr).toContain("can no longer reach its worktree");
  expect(result.stdout).toBe("work\n");
});

test("a dry run shows the plan without the key, and makes nothing", async () => {
  const world = newWorld();
  const key = `sk-ant-${randomBytes(16).toString("hex")}`;
  for (const flags of [[], ["--json"]]) {
    const { code, stdout, stderr } = await world.omh([...flags, "--dry-run", "claude"], {
      env: { ANTHROPIC_API_KEY: key },
    });
    expect(code).toBe(0);
    expect(stdout).toMatch(/omh\/s01.*\/work.*--dangerously-skip-permissions/s);
    expect(stdout + stderr).not.toContain(key);
  }
  expect(existsSync(world.home)).toBe(false);
  expect(world.git(["branch", "--list", "omh/*"])).toBe("");
});

test("bad input gets one error with the next command, and leaves nothing behind", async () => {
  const world = newWorld();
  const [plain, empty] = [join(world.dir, "plain"), join(world.dir, "empty")];
  mkdirSync(plain);
  world.git(["init", "-q", empty]);
  const noEngine = { DOCKER_HOST: `unix://${world.dir}/absent.sock` };
  const cases: [string[], object, number, RegExp][] = [
    [["shell"], { cwd: plain }, 1, /not in a git repository.*git init/s],
    [["shell"], { cwd: empty }, 1, /commit.*git commit/s],
    [["clade"], {}, 2, /clade.*claude/s],
    [["s07", "shell"], {}, 1, /no session s07.*omh claude/s],
    [["s07", "down"], {}, 1, /no session s07/],
    [["--base", "nowhere", "shell"], {}, 1, /nowhere/],
    [["--name", "s09", "shell"], {}, 2, /cannot be called s09/],
    [
      ["claude", "--dry-run"],
      {},
      2,
      /--dry-run is omh's flag, not claude's.*omh --dry-run claude.*omh claude -- --dry-run/s,
    ],
    [["--new", "s"], {}, 2, /--new goes with a harness/],
    [["--color", "blue", "s"], {}, 2, /auto, always or never/],
    [["s", "dwon"], {}, 2, /Did you mean down/],
    [["shell"], { env: noEngine }, 1, /absent\.sock \(DOCKER_HOST\) does not answer.*omh setup/s],
    [["shell"], { env: { DOCKER_HOST: "ssh://builder.invalid" } }, 1, /not an engine on this machine/],
  ];
  for (const [args, options, code, message] of cases) {
    const result = await world.omh(args, options);
    expect([args, result.code, result.stdout]).toEqual([args, code, ""]);
    expect(result.stderr).toMatch(message);
    expect(result.stderr.match(/^omh:/gm)).toHaveLength(1);
  }
  expect(await world.ok(["--help"], { cwd: plain })).toContain("omh --new codex");
  expect(existsSync(world.home)).toBe(false);
  expect(world.git(["branch", "--list", "omh/*"])).toBe("");
  expect((await holdings(world.home)).containers).toEqual([]);
});
