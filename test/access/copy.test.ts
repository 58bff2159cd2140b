import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pack } from "tar-fs";
import { expect, test } from "vitest";
import { unpackUntrusted } from "../../src/access/unpack.ts";
import { newWorld } from "../support/world.ts";

test("a file goes in and comes out unchanged, and nothing is replaced unasked", async () => {
  const w = newWorld();
  const [name, picture] = ["-écran 1\\n.png", randomBytes(300_000)];
  w.write(join(w.dir, name), picture);
  await w.sh("true");

  expect(await w.ok(["s", "cp", `../${name}`])).toBe(`/tmp/${name}\n`);
  expect((await w.omh(["s", "cp", `../${name}`])).stderr).toContain("already exists");
  await w.ok(["s", "cp", `s01:/tmp/${name}`]);
  expect(readFileSync(join(w.repo, name)).equals(picture)).toBe(true);

  await w.sh("echo theirs > README.md");
  expect(await w.omh(["s", "cp", ":README.md"])).toMatchObject({ code: 1, stdout: "" });
  await w.ok(["--dry-run", "s", "cp", "--force", ":README.md"]);
  expect(readFileSync(join(w.repo, "README.md"), "utf8")).toBe("hello\n");
  await w.ok(["s", "cp", "--force", ":README.md"]);
  expect(readFileSync(join(w.repo, "README.md"), "utf8")).toBe("theirs\n");

  expect((await w.omh(["s", "cp", ":missing"])).stderr).toContain("no such file");
  expect((await w.omh(["s", "cp", "README.md", "copy.md"])).code).toBe(2);
  expect(readdirSync(w.repo).sort()).toEqual([name, ".git", "README.md"].sort());
});

test("a folder goes in whole, and comes out without links, devices, setuid bits or .git", async () => {
  const w = newWorld();
  w.write(join(w.dir, "site/css/a.css"), "a {}");
  await w.sh("true");
  expect(await w.ok(["s", "cp", "../site", ":public/"])).toBe("/work/public/site\n");
  await w.sh(
    `cd public/site; ln -s ${w.userHome} home; mkfifo pipe; git init -q; echo x > run; chmod 4777 run; ln run again`,
  );

  const { to, skipped } = await w.json(["s", "cp", ":public/site", "out"]);
  expect(skipped.sort()).toEqual(["out/.git", "out/home", "out/pipe"]);
  expect(readdirSync(to, { recursive: true }).sort()).toEqual(["again", "css", "css/a.css", "run"]);
  expect(statSync(join(to, "run")).mode & 0o7022).toBe(0);
  expect((await w.omh(["s", "cp", "--force", ":public/site/css", "out"])).stderr).toContain("already exists");
});

test("an archive writes nothing outside its folder, and one past the limits is refused", async () => {
  const w = newWorld();
  const folder = join(w.dir, "deep/target");
  mkdirSync(folder, { recursive: true });
  const named = (name) =>
    Readable.from(pack(w.repo, { entries: ["README.md"], map: (header) => ({ ...header, name }) }));
  for (const name of ["../escaped", "item/../../escaped", "item/.GIT/config", "item/.g\u200cit/config"]) {
    expect(await unpackUntrusted(named(name), folder)).toHaveLength(1);
  }
  expect(readdirSync(join(w.dir, "deep"), { recursive: true })).toEqual(["target"]);
  await expect(unpackUntrusted(named("item"), folder, { bytes: 5, entries: 9 })).rejects.toThrow("at most");
});
