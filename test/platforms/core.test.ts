import { statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { inspectContainer } from "../../src/engine/containers.ts";
import { listImages } from "../../src/engine/images/store.ts";
import { Servers } from "../gateway/servers.ts";
import { imageLabelled } from "../support/neighbours.ts";
import { holdings, testEngine } from "../support/teardown.ts";
import { newWorld, type World } from "../support/world.ts";
import { PLATFORM } from "./platform.ts";

// run.sh starts each engine, and runs this file there.

test("an ordinary user sets omh up on the engine that was meant, and is told if limits do not apply", async () => {
  const w = newWorld();
  const engine = await testEngine();
  const { Driver } = await engine.ask("say what it is", (client) => client.info());
  const { rootless, inVirtualMachine } = PLATFORM;
  console.log(`${engine.facts.description}, ${Driver}, Node ${process.version}, ${w.git(["--version"])}`);
  expect(engine.facts).toMatchObject({
    description: expect.stringMatching(PLATFORM.engine),
    rootless,
    inVirtualMachine,
  });
  expect([Driver, process.getuid!()]).toEqual([PLATFORM.store, 1234]);

  const { stdout, stderr } = await w.omh(["setup"]);
  expect(stdout, stderr).toContain("Ready");
  expect(stderr.includes("cannot apply sandbox_memory, sandbox_cpus, sandbox_pids")).toBe(rootless);
  await w.ok(["repo", "set", "sandbox_cpus", "1"]);
  const launch = await w.omh(["shell", "-c", "true"]);
  expect([launch.code, launch.stderr.includes("cannot apply")], launch.stderr).toEqual([0, rootless]);
});

test("a session is made, rejoined, stopped, harvested and removed", async () => {
  const w = newWorld();
  await w.sh("echo one > one; git add one; git commit -qm One; touch /tmp/same");
  expect(
    await w.sh("ls /tmp/same; whoami; ls /sys/class/net; grep -E 'CapEff|NoNewPrivs' /proc/self/status"),
  ).toBe("/tmp/same\nagent\nlo\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n");
  const input = Buffer.from([0, 255, 10, 13]);
  expect(await w.omh(["shell", "-c", "cat; exit 3"], { input })).toMatchObject({ code: 3, bytes: input });

  const session = async () => (await w.json(["s"])).sessions[0];
  const { worktree, state } = await session();
  expect([state, statSync(join(worktree, "one")).uid]).toEqual(["up", process.getuid!()]);
  await w.ok(["s", "down"]);
  expect((await session()).state).toBe("stopped");
  await w.sh("echo two > two");
  await w.ok(["s", "commit", "--keep"]);
  expect(w.git(["show", "omh/s01:one", "omh/s01:two"])).toBe("one\ntwo");

  await w.ok(["s", "rm", "--yes"]);
  expect((await holdings(w.home)).containers).toEqual([]);
});

test("a shell outlives its terminal, and a changed setting replaces an idle sandbox", async () => {
  const w = newWorld();
  const first = w.terminal(["shell"]);
  await first.waitFor(":/work");
  first.type("kept=yes; echo set-$kept\r");
  await first.waitFor("set-yes");
  await first.close();
  await expect.poll(() => w.sh("find /omh/sock -type s -perm -u+x")).toBe("");
  const second = w.terminal(["shell"]);
  await second.waitFor("shell in s01");
  await expect.poll(() => w.sh("find /omh/sock -type s -perm -u+x")).not.toBe("");
  second.type("echo still-$kept; exit 5\r");
  await second.waitFor("still-yes");
  expect(await second.exited).toBe(5);

  await w.ok(["s", "down"]);
  await w.ok(["repo", "set", "sandbox_memory", "1g"]);
  expect((await w.omh(["shell", "-c", "true"])).stderr).toContain("restarting the sandbox");
});

function commitOnTrunk(w: World, name: string): void {
  w.write(name, `${name}\n`);
  w.git(["add", name]);
  w.git(["commit", "-qm", name]);
}

test("sync keeps commits and edits, and stops no program that is open", async () => {
  const w = newWorld();
  await w.sh("echo own > own; git add own; git commit -qm Own; echo edit > edit");
  commitOnTrunk(w, "first");
  const idle = await w.omh(["s", "sync"]);
  expect([idle.code, idle.stderr.includes("cannot pause")], idle.stderr).toEqual([0, PLATFORM.rootless]);
  expect((await w.json(["s"])).sessions[0].state).toBe("up");
  expect(await w.sh("cat own edit first")).toBe("own\nedit\nfirst\n");

  const shell = w.terminal(["shell"]);
  await shell.waitFor(":/work");
  commitOnTrunk(w, "second");
  const open = await w.omh(["s", "sync"]);
  expect([open.code, open.stderr.includes("omh s01 sync --down")], open.stderr).toEqual(
    PLATFORM.rootless ? [1, true] : [0, false],
  );
  shell.type("echo still-$((1 + 1))\r");
  await shell.waitFor("still-2");
  await w.ok(["s", "sync", "--down"]);
  expect(await w.sh("cat own edit second")).toBe("own\nedit\nsecond\n");
});

test("the gateway refuses the host's port until it is allowed, and a sandbox's port answers on the host", async () => {
  const w = newWorld();
  const servers = new Servers();
  onTestFinished(() => servers.close());
  const port = await servers.listen(createServer((_request, response) => response.end("pong")));
  const ask = () =>
    w.sh(`curl -s --retry 20 --retry-all-errors --retry-delay 1 --noproxy '' http://localhost:${port}`);
  expect(await ask()).toContain("it is not listed");
  await w.ok(["allow", `localhost:${port}`]);
  expect(await ask()).toContain(PLATFORM.reachesLoopback ? "pong" : "rootless Docker keeps containers");

  await w.sh(`setsid socat TCP-LISTEN:3000,fork EXEC:'sh /tmp/answer' >/dev/null 2>&1 &
    printf '%s\\n' 'sed -n "/^.$/q"; printf "HTTP/1.0 200 OK\\r\\n\\r\\ninside"' >/tmp/answer`);
  const url = (await w.ok(["s", "port", "3000"])).trim();
  await expect.poll(async () => (await fetch(url)).text()).toBe("inside");
});

test("prune removes an image that nothing needs, at its size on disk, and none that a launch does", async () => {
  const w = newWorld();
  const engine = await testEngine();
  await w.sh("head -c 20M /dev/zero >/var/tmp/zeros");
  const [{ container }] = (await w.json(["s"])).sessions;
  const spare = await imageLabelled(container, {});
  const inUse = await Promise.all(
    [container, container.replace(/s01$/, "gateway")].map((name) => inspectContainer(engine, name)),
  );
  await w.ok(["s", "rm", "--yes"]);

  const item = (await w.json(["prune"])).items.find(({ name }) => name === spare);
  expect(item.outcome).toBe("removed");
  expect(item.bytes).toBeGreaterThan(20e6);
  expect(item.bytes).toBeLessThan(45e6);
  const left = (await listImages(engine, {})).map(({ id }) => id.replace("sha256:", ""));
  for (const { imageId } of inUse.map((each) => each!))
    expect(left).toContain(imageId.replace("sha256:", ""));
});
