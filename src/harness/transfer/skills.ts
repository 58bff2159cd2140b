import {
  chmodSync,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { OmhError } from "../../core/errors.ts";
import { makeDirectory, removeAll } from "../../core/files.ts";
import { inHome } from "../../home/layout.ts";
import { fingerprintOf, MAX_FILES } from "../../profile/entries.ts";
import { reading, statSource } from "../../profile/source.ts";
import { type Importing, isPlainName, orSkipped, type Result, type Source, skipped } from "./outcome.ts";
import { Room } from "./room.ts";

/**
 * A skill's files, by their paths in it. A dotfile manager links the skill, or each file to its twin in another
 * tree. Any other link that leaves the skill could bring a private file into every sandbox.
 */
function filesOf(skill: string): string[] {
  const manifest = realpathSync(join(skill, "SKILL.md"));
  const roots = [realpathSync(skill), ...(basename(manifest) === "SKILL.md" ? [dirname(manifest)] : [])];
  const files: string[] = [];
  const walk = (below: string, above: string[]): void => {
    for (const name of readdirSync(join(skill, below)).filter((one) => one !== ".git")) {
      const path = join(below, name);
      const stats = statSource(join(skill, path));
      const real = realpathSync(join(skill, path));
      if (
        !roots.some((root) => `${real}/`.startsWith(`${root}/`)) &&
        !real.endsWith(`/${basename(skill)}/${path}`)
      ) {
        throw new OmhError("invalid_settings", `its ${path} is a symlink that leads out of the skill`);
      }
      if (stats?.isDirectory() && !above.includes(real)) walk(path, [...above, real]);
      if (stats?.isFile() && files.push(path) > MAX_FILES) {
        throw new OmhError("limit_exceeded", `it has more than ${MAX_FILES} files`);
      }
    }
  };
  walk("", roots);
  return files;
}

/** It appears whole or not at all. The copy is the user's to edit, even if the original is read-only. */
function copy(skill: string, files: string[], to: string): void {
  const draft = join(dirname(to), `.${basename(to)}.${process.pid}`);
  try {
    for (const file of files) {
      makeDirectory(dirname(join(draft, file)));
      copyFileSync(join(skill, file), join(draft, file));
      chmodSync(join(draft, file), (statSource(join(skill, file))?.mode ?? 0) & 0o100 ? 0o755 : 0o644);
    }
    // A folder that two links lead to is in the copy twice.
    fingerprintOf(draft);
    renameSync(draft, to);
  } finally {
    removeAll(draft);
  }
}

function importSkill(skill: string, plugin: Source["plugin"], room: Room, dryRun: boolean): Result[] {
  const wanted = basename(skill);
  if (!statSource(skill)?.isDirectory() || !statSource(join(skill, "SKILL.md"))) return [];
  if (!isPlainName(wanted)) return [skipped(wanted, "its name is like a path")];
  const files = filesOf(skill);
  // The catalogue would refuse one that is too large, and stop every launch.
  fingerprintOf(skill);
  const isAt = (folder: string) => (file: string) =>
    existsSync(join(folder, file)) &&
    readFileSync(join(folder, file)).equals(readFileSync(join(skill, file)));
  for (const name of plugin ? [wanted, `${plugin.name}-${wanted}`] : [wanted]) {
    const to = inHome.skills(name);
    if (files.every(isAt(to))) return [{ name, status: "present" }];
    if (statSource(to)) continue;
    room.take();
    if (!dryRun) copy(skill, files, to);
    return [{ name, status: "added" }];
  }
  return [skipped(wanted, "your catalogue has another of that name")];
}

export async function importSkills({ path, plugin }: Source, { dryRun }: Importing): Promise<Result[]> {
  const names = () => readdirSync(path).filter((name) => !name.startsWith("."));
  const skills = existsSync(join(path, "SKILL.md"))
    ? [path]
    : reading(path, names)
        .sort()
        .map((name) => join(path, name));
  const room = new Room(inHome.skills());
  const results = [];
  for (const skill of skills) {
    results.push(
      ...(await orSkipped(basename(skill), () =>
        reading(skill, () => importSkill(skill, plugin, room, dryRun)),
      )),
    );
  }
  return results;
}
