import { execFile, execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { engineRelay } from "../support/engine-relay.ts";
import { Terminal } from "../support/terminal.ts";
import { newWorld, type World } from "../support/world.ts";

const ROOT = join(import.meta.dirname, "../..");
const run = async (file: string, args: string[], options: object) =>
  (await promisify(execFile)(file, args, options)).stdout;

/** The project as a clone would have it, so that packing cannot disturb the build that other tests are running. */
function copyOfProject(world: World): string {
  const names = execFileSync("git", ["ls-files", "-z", "-co", "--exclude-standard"], {
    cwd: ROOT,
    encoding: "utf8",
  });
  const copy = join(world.dir, "project");
  for (const name of names.split("\0").filter(Boolean)) cpSync(join(ROOT, name), join(copy, name));
  return world.makeRepo("project", {});
}

async function install(world: World, source: string): Promise<string> {
  const prefix = join(world.dir, "prefix");
  await run("npm", ["install", "--global", "--prefer-offline", "--prefix", prefix, source], {
    cwd: world.dir,
  });
  const omh = join(prefix, "bin/omh");
  // The job store is the one thing that needs a package from outside the bundle.
  const apart = { cwd: world.repo, env: { ...world.env, OMH_HOME: join(world.dir, "other-home") } };
  await run(omh, ["agent", "start", "ada", "--runtime", "claude"], apart);
  expect(await run(omh, ["agent", "list"], apart)).toContain("ada");
  return omh;
}

function expectWholeDemo(shown: string): void {
  expect(shown).toMatch(
    /model is scripted.*\$ omh claude.*\$ omh s\n.*2 commits to keep.*\$ omh s commit --keep/s,
  );
  expect(shown).toMatch(/You: Test the greeting\n\w+ You: Greet people by name\n\w+ You: Start/);
}

test("installed from a git URL, the demo runs and cleans up", async () => {
  const world = newWorld();
  const omh = await install(world, `git+file://${copyOfProject(world)}`);
  expectWholeDemo(await run(omh, ["demo", "--yes"], { cwd: world.dir, env: world.env }));
  expect(readdirSync(world.home).filter((name) => name.startsWith("demo-"))).toEqual([]);
}, 600_000);

async function tarballIn(world: World): Promise<string> {
  const project = copyOfProject(world);
  cpSync(join(ROOT, "dist"), join(project, "dist"), { recursive: true });
  const said = await run("npm", ["pack", "--ignore-scripts", "--silent"], { cwd: project });
  return join(project, said.trim().split("\n").at(-1)!);
}

test("the manual's program passes the type checker against the installed package, and keeps a commit", async () => {
  const world = newWorld();
  const cwd = join(world.dir, "program");
  const [, program] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/library.md"), "utf8"))!;
  world.write(join(cwd, "package.json"), '{"type":"module"}');
  world.write(join(cwd, "main.ts"), program);
  world.write(join(cwd, "wrong.ts"), program.replace("{ keep: true }", "{ keep: 1 }"));
  await run("npm", ["install", "--prefer-offline", await tarballIn(world)], { cwd });
  const flags = [
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    "--types",
    "node",
    "--typeRoots",
    join(ROOT, "node_modules/@types"),
  ];
  const compile = (file: string) => run(join(ROOT, "node_modules/.bin/tsc"), [...flags, file], { cwd });
  await expect(compile("wrong.ts")).rejects.toMatchObject({
    stdout: expect.stringContaining("not assignable"),
  });
  await compile("main.ts");
  expect(await run("node", [join(cwd, "main.js")], { cwd: world.repo, env: world.env })).toBe(
    "1 commit on omh/s01\n",
  );
  expect(world.git(["log", "--format=%s", "omh/s01"])).toBe("Today\nStart");
}, 600_000);

test("installed from a tarball, it works for a user who is not root, and who owns the files afterwards", async () => {
  const world = newWorld();
  const omh = await install(world, await tarballIn(world));

  const relay = await engineRelay(join(world.dir, "engine.sock"));
  const [uid, gid] = process.getuid!() === 0 ? [1234, 1234] : [process.getuid!(), process.getgid!()];
  mkdirSync(world.home, { recursive: true });
  execFileSync("chown", ["-R", `${uid}:${gid}`, world.dir]);
  const asUser = { uid, gid, cwd: world.repo, env: { ...world.env, DOCKER_HOST: relay.url } };

  expectWholeDemo(await run(omh, ["demo", "--yes"], asUser));
  const script =
    "whoami; id -u; touch ~/note; mkdir sub; echo hi > sub/new.txt; git add .; git commit -qm New";
  const shell = new Terminal(omh, ["shell", "-ec", script], asUser);
  expect([await shell.exited, shell.screen()]).toEqual([0, expect.stringContaining(`\nagent\n${uid}`)]);
  await run(omh, ["s", "commit", "--keep"], asUser);
  expect(await run("git", ["show", "omh/s01:sub/new.txt"], asUser)).toBe("hi\n");
  expect(await run("find", [world.home, world.repo, "!", "-uid", `${uid}`], {})).toBe("");
}, 600_000);
