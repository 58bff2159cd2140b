import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newWorld, type World } from "../support/world.ts";
import { topic } from "./fixture.ts";

const remember = (observed: string, ...more: string[]) => [
  ...["memory", "remember", "--expected", "It works.", "--observed", observed],
  ...["--evidence", "See the log.", "--answers", "what happened?", ...more],
];

const listed = async (w: World) =>
  (await w.json(["memory"])).notes.map(({ layer, key }: any) => `${layer} ${key}`).sort();
const localOf = async (w: World) => (await w.json(["memory"])).folders.local;

test("a note is written, recalled, promoted with what it links to, and removed alone", async () => {
  const w = newWorld({ name: "My Café" });
  await w.ok(["--dry-run", ...remember("Nothing.")]);
  expect(existsSync(w.home)).toBe(false);
  expect(await w.ok(remember("Redis is needed."))).toBe("Remembered surprise/redis-is-needed\n");
  await w.ok(remember("Port.", "--relates-to", "surprise/redis-is-needed"));
  expect(await w.omh(remember("Port."))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--if-exists"),
  });
  expect(await w.ok(["memory", "recall", "needing", "redis"])).toMatch(
    /^\[\[surprise\/redis-is-needed\]\] \(local; \d{4}-/,
  );
  expect(await w.ok(["memory", "recall", "redis"], { cwd: w.makeRepo("other/My Café", {}) })).toBe(
    "There are no notes yet.\n",
  );

  const alone = await w.omh(["memory", "promote", "surprise/port"]);
  expect(alone.stderr).toContain("omh memory promote surprise/port surprise/redis-is-needed");
  expect((await w.omh(["memory", "promote", "surprise/redis-is-needed", "missing"])).code).toBe(1);
  await w.ok(["--dry-run", "memory", "promote", "surprise/redis-is-needed"]);
  expect(w.git(["status", "--porcelain"])).toBe("");

  await w.ok(["memory", "promote", "surprise/port", "surprise/redis-is-needed"]);
  expect(await listed(w)).toEqual(["team surprise/port", "team surprise/redis-is-needed"]);
  expect((await w.omh(["memory", "rm", "surprise/redis-is-needed"])).stderr).toContain(
    "still linked from surprise/port",
  );
  expect((await w.omh(["memory", "rm", "../../README"])).code).toBe(1);
  expect(await listed(w)).toEqual(["team surprise/port"]);
});

test("promote refuses a carried secret without showing it, and a team folder that is a link", async () => {
  const w = newWorld();
  w.write(".env", "API_TOKEN=hunter2-hunter2\n");
  await w.ok(remember("Login works. Use hunter2-hunter2 for it."));
  await w.ok(["repo", "set", "carry_in", '[".env"]']);
  expect(await w.ok(remember("Use hunter2-hunter2."))).toBe("Remembered surprise/use-secret-api-token\n");
  const refused = await w.omh(["memory", "promote", "surprise/login-works"]);
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("holds the value of API_TOKEN from .env"),
  });
  expect(refused.stderr).not.toContain("hunter2");
  expect(existsSync(join(w.repo, ".omh/notes"))).toBe(false);

  w.write(join(await localOf(w), "a.md"), topic("use-hunter2-hunter2", "Taken out."));
  w.write(".env", "API_TOKEN=Hunter2_HUNTER2\n");
  expect((await w.omh(["memory", "promote", "use-hunter2-hunter2"])).stderr).toContain("a note's key holds");

  await w.ok(remember("Harmless."));
  mkdirSync(join(w.dir, "elsewhere"));
  symlinkSync(join(w.dir, "elsewhere"), join(w.repo, ".omh/notes"));
  expect((await w.omh(["memory", "promote", "surprise/harmless"])).code).toBe(1);
  expect(readdirSync(join(w.dir, "elsewhere"))).toEqual([]);
  expect(await listed(w)).toContain("local surprise/harmless");
});

test("no command prints an agent's escape sequence, and a broken note can be removed by name", async () => {
  const w = newWorld();
  const local = await localOf(w);
  w.write(join(local, "a.md"), topic("a", "walrus \x1b]0;title\x07 [[\x1b]]", { source: "\x1b[31m" }));
  w.write(join(local, "\x1b[2J.md"), "broken");
  for (const verb of [[], ["recall", "walrus"], ["lint"], ["stale"]]) {
    const { stdout, stderr } = await w.omh(["memory", ...verb]);
    expect(stdout + stderr).toContain("local/\\x1b[2J.md");
    expect(stdout + stderr).not.toContain("\x1b");
  }
  expect((await w.omh(["memory", "lint"])).code).toBe(1);
  await w.ok(["memory", "rm", "local/\x1b[2J.md"]);
  await w.ok(["memory", "lint"]);
});

test("stale exits 0, 2 when it cannot tell, and 1 when a note is stale", async () => {
  const w = newWorld({ files: { "a.js": "function parse() {}\n" } });
  await w.ok(remember("Parser.", "--invalidated-by", "symbol:Parser.parse"));
  await w.ok(["memory", "promote", "surprise/parser"]);
  expect(await w.ok(["memory", "stale"])).toBe("No note is stale.\n");
  w.write(".omh/notes/image.md", topic("image", "text", { invalidated_by: "image:abc" }));
  expect((await w.omh(["memory", "stale"])).code).toBe(2);
  w.write("a.js", "function parseAll() {}\n");
  expect(await w.omh(["memory", "stale"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Parser.parse is no longer in the code"),
  });
});

test("keys follow memory.toml, and a template that leaves the store is refused", async () => {
  const w = newWorld();
  w.write(".omh/memory.toml", '\ufeff[keys]\r\nsurprise = "gotchas/{{slug}}"\r\n');
  expect((await w.json(remember("One."))).key).toBe("gotchas/one");
  w.write(".omh/memory.toml", '[keys]\nsurprise = "../{{slug}}"\n');
  expect((await w.omh(remember("Two."))).stderr).toContain("keys.surprise must be a key with {{slug}} in it");
  w.write(".omh/keys.toml", "");
  expect((await w.omh(remember("Two."))).stderr).toContain("belong in memory.toml");
  expect(await w.ok(["memory", "list"])).toBe(await w.ok(["memory"]));
});

test("init gives each document a stub, renews it when the document changes, and keeps an edited one", async () => {
  const files = {
    "README.md": "# App\n\nIt sells hats.\n",
    "docs/My Guide.md": "# Deploying\n",
    "AGENTS.md": "Rules\n",
  };
  const w = newWorld({ files });
  await w.ok(["init", "--no-build"]);
  expect(await listed(w)).toEqual(["local README", "local docs/My-Guide"]);
  expect(await w.ok(["memory", "recall", "how to deploy"])).toContain("docs/My Guide.md");

  const stub = join(await localOf(w), "README.md");
  w.write(stub, `${readFileSync(stub, "utf8")}My own words.\n`);
  w.write("README.md", "Gloves.\n");
  w.write("docs/My Guide.md", "# Releasing\n");
  await w.ok(["init", "--no-build"]);
  expect(readFileSync(stub, "utf8")).toContain("My own words.");
  expect(await w.ok(["memory", "recall", "release"])).toContain("Releasing");
});
