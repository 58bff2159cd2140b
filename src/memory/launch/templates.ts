import { existsSync } from "node:fs";
import { join } from "node:path";
import { OmhError } from "../../core/errors.ts";
import type { Repo } from "../../core/session.ts";
import { isTree } from "../../core/tree.ts";
import { readToml } from "../../profile/source.ts";
import { DEFAULT_TEMPLATES, fillKey, isKey, type Templates } from "../store/key.ts";

const PLACEHOLDERS = { surprise: "slug", stub: "path" } as const;

/** `[keys]` in .omh/memory.toml. A bad file is refused: falling back would give new notes other keys. */
export function keyTemplates(repo: Repo): Templates {
  const path = join(repo.root, ".omh", "memory.toml");
  const misnamed = join(repo.root, ".omh", "keys.toml");
  if (existsSync(misnamed)) {
    throw new OmhError("invalid_settings", `${misnamed} is not read: key templates belong in memory.toml`, {
      remedy: "Rename it: git mv .omh/keys.toml .omh/memory.toml",
    });
  }
  const refuse = (fault: string) =>
    new OmhError("invalid_settings", `${path}: ${fault}`, {
      remedy: `It may hold:\n[keys]\nsurprise = "${DEFAULT_TEMPLATES.surprise}"\nstub = "${DEFAULT_TEMPLATES.stub}"`,
    });
  const { keys = {}, ...rest } = readToml(path) ?? {};
  if (!isTree(keys)) throw refuse("keys is not a table");
  const [unknown] = [
    ...Object.keys(rest),
    ...Object.keys(keys).filter((name) => !Object.hasOwn(PLACEHOLDERS, name)),
  ];
  if (unknown) throw refuse(`unknown key ${unknown}`);
  const templateFor = (type: keyof Templates) => {
    const [template, name] = [keys[type] ?? DEFAULT_TEMPLATES[type], PLACEHOLDERS[type]];
    if (typeof template === "string" && !isKey(template) && isKey(fillKey(template, name, "x")))
      return template;
    throw refuse(`keys.${type} must be a key with {{${name}}} in it`);
  };
  return { surprise: templateFor("surprise"), stub: templateFor("stub") };
}
