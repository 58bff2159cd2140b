import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { Readable } from "node:stream";
import type { World } from "../support/world.ts";

export const SMALL = { files: 200, bytes: 850_000 };
export const LARGE = { files: 20_000, bytes: 85_000_000 };
export const TENFOLD = { files: 200_000, bytes: 850_000_000 };

export const DEEP = { ...SMALL, commits: 50_000 };

export type Size = typeof SMALL & { commits?: number };

/** A history of small changes if the size has one, then one commit of source-like files, a hundred to a folder and 200 folders to a part, the same on every run. */
function* sourceCommit({ files, bytes, commits = 0 }: Size) {
  for (let at = 0; at < commits; at++) {
    const text = `Entry ${at}\n`;
    yield `commit refs/heads/main\ncommitter A <a@example.com> now\ndata ${text.length}\n${text}${at ? "" : "from main^0\n"}`;
    yield `M 100644 inline log/d${at % 7}/f${at % 10}\ndata ${text.length}\n${text}\n`;
  }
  yield `commit refs/heads/main\ncommitter A <a@example.com> now\ndata 6\nSource\n${commits ? "" : "from main^0\n"}`;
  for (let index = 0; index < files; index++) {
    const word = createHash("sha256").update(`${index}`).digest("hex");
    const line = (row: number) =>
      `export const v${word.slice(row % 50, (row % 50) + 12)} = compute(${index}, ${row});\n`;
    const rows = Math.ceil(bytes / files / line(50).length);
    const text = Array.from({ length: rows }, (_, row) => line(row)).join("");
    const part = index < LARGE.files ? "src" : `part${Math.floor(index / LARGE.files)}`;
    yield `M 100644 inline ${part}/m${Math.floor(index / 100)}/f${index}.ts\ndata ${text.length}\n${text}\n`;
  }
}

export async function addSource(world: World, size: Size, cwd = world.repo): Promise<void> {
  const importer = spawn("git", ["fast-import", "--quiet", "--date-format=now"], {
    cwd,
    env: world.env,
    stdio: ["pipe", "inherit", "inherit"],
  });
  Readable.from(sourceCommit(size)).pipe(importer.stdin);
  const [code] = await once(importer, "exit");
  if (code !== 0) throw new Error("the repository could not be made");
  world.git(["reset", "-q", "--hard"], cwd);
}

/** The HEAD of the repository at `path`, with its history. The project's own setup is not omh's time. */
export async function addReal(world: World, path: string): Promise<void> {
  world.git(["fetch", "-q", "--update-shallow", path, "HEAD"]);
  world.git(["reset", "-q", "--hard", "FETCH_HEAD"]);
  await world.ok(["repo", "set", "setup", "[]"]);
  await world.ok(["repo", "trust"]);
}

/** The scan then has work to do. */
export function carrySecrets(world: World, repo = world.repo): void {
  world.write(join(repo, ".env"), "PORT=3000\nAPI_KEY=sk-live-4f9a8b7c6d5e4f3a2b1c\nDB_PASSWORD=q7Zp2xWk\n");
  world.write(join(world.home, "settings.toml"), 'carry_in = [".env"]');
}

/**
 * A script for commits that each add a line to one of a hundred files, in the folder numbered `folder`. They are loose
 * objects, as `git commit` leaves, but made far sooner.
 */
export const commits = (count: number, folder = 0) => `
  branch=$(git symbolic-ref HEAD) from="from $(git rev-parse HEAD)"
  for n in $(seq ${count}); do
    f=src/m${folder}/f$((${folder} * 100 + n % 100)).ts
    echo "// $RANDOM $n" >> $f
    printf 'commit %s\\ncommitter A <a@example.com> now\\ndata <<END\\nChange %s\\nEND\\n' $branch $n
    [ $n != 1 ] || echo "$from"
    printf 'M 100644 inline %s\\ndata <<END\\n%s\\nEND\\n' $f "$(<$f)"
  done | git -c fastimport.unpackLimit=1000000 fast-import --quiet --date-format=now
  git reset -q`;
