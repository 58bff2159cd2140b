import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newWorld, type World } from "../support/world.ts";

/** A project with one dependency, and the server that has it. */
async function projectWithRegistry(world: World) {
  world.write(join(world.dir, "package/package.json"), '{"name": "answer", "version": "1.0.0"}');
  world.write(join(world.dir, "package/index.js"), "module.exports = 42;");
  execFileSync("tar", ["-czf", "answer.tgz", "package"], { cwd: world.dir });
  const archive = readFileSync(join(world.dir, "answer.tgz"));
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url!);
    response.end(archive);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const host = `localhost:${(server.address() as AddressInfo).port}`;
  const manifest = { name: "app", dependencies: { answer: "1.0.0" } };
  const answer = {
    version: "1.0.0",
    resolved: `http://${host}/answer-1.0.0.tgz`,
    integrity: `sha512-${createHash("sha512").update(archive).digest("base64")}`,
  };
  const packages = { "": manifest, "node_modules/answer": answer };
  world.write(join(world.home, "settings.toml"), `allow_hosts = ["${host}"]\n`);
  const files = {
    "package.json": JSON.stringify({ ...manifest, scripts: { test: "node -p 'require(\"answer\")'" } }),
    "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }),
  };
  return { files, requests };
}

test("a Node project is set up once per session, from a cache that only its own sessions share", async () => {
  const world = newWorld();
  const { files, requests } = await projectWithRegistry(world);
  const [one, other] = ["one", "other"].map((name) => ({ cwd: world.makeRepo(name, files) }));
  const script = "npm test --silent; git status --short";

  const first = await world.omh(["shell", "-ec", script], one);
  expect(first.stderr).toContain("Setting up s01: npm ci");
  expect(first.stderr).not.toContain("toolchain image");
  expect(first.stdout).toBe("42\n");
  expect(requests).toEqual(["/answer-1.0.0.tgz"]);

  await world.ok(["s01", "down"], one);
  expect((await world.omh(["shell", "-c", "true"], one)).stderr).not.toContain("Setting up");
  expect(await world.sh(script, ["--new"], one)).toBe("42\n");
  expect(requests).toHaveLength(1);
  expect(await world.sh(script, [], other)).toBe("42\n");
  expect(requests).toHaveLength(2);

  await world.sh("touch /omh/cache/planted", [], one);
  await world.ok(["repo", "set", "cache.enabled", "false"], one);
  expect(await world.sh("ls /omh/cache", ["--new"], one)).toBe("npm\n");
  expect(requests).toHaveLength(3);

  await world.sh("touch new.txt", [], other);
  await world.ok(["s", "commit", "-m", "Add a file"], other);
  expect(world.git(["diff", "--name-only", "main", "omh/s01"], other.cwd)).toBe("new.txt");
  await world.sh("touch more.txt; rm -r node_modules", [], other);
  const refused = await world.omh(["s", "commit", "-m", "Break the tests"], other);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("npm test") });

  // Memory of their own, in kB, of all but the shell that asks.
  const idle = `pgrep . | grep -vx $$ | while read pid; do cat /proc/$pid/status 2>/dev/null || true; done`;
  const held = [...(await world.sh(idle, [], one)).matchAll(/^Rss(?:Anon|Shmem):\s+(\d+)/gm)];
  expect(held.length).toBeGreaterThan(4);
  expect(held.reduce((sum, [, size]) => sum + Number(size), 0)).toBeLessThan(10_000);
});

test("a setup that fails is reported, leaves a usable session, and is tried again", async () => {
  const setup = `setup = ["echo ran >> count", "test -e mended || { curl -s gems.test; printf 'no \\\\033]0;x\\\\007luck'; exit 3; }"]`;
  const world = newWorld({ files: { ".omh/settings.toml": setup } });
  const failed = await world.omh(["shell", "-c", "touch mended; echo usable"]);
  expect(failed).toMatchObject({ code: 0, stdout: "usable\n" });
  expect(failed.stderr).toMatch(/setup failed with status 3.*no luck.*omh allow gems.test\n.*tries again/s);
  expect(await world.sh("cat count")).toBe("ran\nran\n");
  expect(await world.sh("cat count")).toBe("ran\nran\n");
});

test("two launches at once run setup once, and both wait for it", async () => {
  const world = newWorld({ files: { ".omh/settings.toml": 'setup = "sleep 0.5; echo ran >> count"' } });
  expect(await Promise.all([world.sh("cat count"), world.sh("cat count")])).toEqual(["ran\n", "ran\n"]);
});

test("the format hook's script sees changed files, and no others", async () => {
  const world = newWorld({
    files: { "kept.js": "", "gone.js": "", "sub/edited.js": "", ".gitignore": "out" },
  });
  const change = "rm gone.js; echo 1 > sub/edited.js; mkdir out; touch out/a.js ./'-new é.js' notes.txt";
  const seen = await world.sh(`${change}; /omh/bin/format-changed 'printf "%s\\n" "$@"' '*.js'`);
  expect(seen).toBe("./sub/edited.js\n./-new é.js\n");
});
