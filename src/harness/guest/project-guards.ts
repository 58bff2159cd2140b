import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { digest } from "../../core/digest.ts";
import { OmhError } from "../../core/errors.ts";
import { GUEST } from "../../core/paths.ts";
import { needsOf } from "../../core/shell-needs.ts";
import { printableLine, shellCommand } from "../../core/text.ts";
import { isTree, type Tree, treeWith, valueAt } from "../../core/tree.ts";
import type { Patch, ProjectGuards } from "./manifest.ts";
import { canRefuse, handlersIn, nativeHooks, scriptOf } from "./native-hooks.ts";

/** Behind one of these, a program may never be reached. */
const BRANCHES = /\|\||&&|\b(if|case|while|for|exit)\b/;

/** A file that cannot be read says nothing to the harness either. */
function textOf(file: string): string {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch {
    return "";
  }
}

const declaredIn = (file: string, key: string): unknown => valueAt(parseJsonc(textOf(file)), key);

/**
 * The harness reads a project's guards from the project's own files, which omh does not change. So each guard that
 * is sure to need something missing gets a second one beside it, which refuses for as long as that is so.
 */
export function refusalsFor(guards: ProjectGuards, work: string, warn: (text: string) => void): Patch[] {
  const { files, path, key, event } = guards;
  return files.flatMap((file) =>
    nativeHooks(declaredIn(join(work, file), key)).flatMap((hook) => {
      if (hook.event !== event || !canRefuse(hook.handler)) return [];
      const script = scriptOf(hook.handler).replace(/^cd \S+ &&/, "");
      const finder = [`${GUEST.bin}/find-missing`, ...needsOf(script)] as const;
      const [missing] = execFileSync(finder[0], finder.slice(1), { encoding: "utf8" }).match(/.+/) ?? [];
      if (!missing) return [];
      const fault = printableLine(
        `a guard in the project's ${file} needs ${missing}, which the sandbox lacks`,
      );
      if (BRANCHES.test(script.replace(/'[^']*'|"(?:\\.|[^"\\])*"/gs, ""))) {
        warn(`${fault}, so it may let calls through`);
        return [];
      }
      warn(`${fault}, so the calls that it covers are refused`);
      const say = shellCommand(["echo", `omh: ${fault}, so this call is refused. Tell the user.`]);
      const command = `[ -z "$(${shellCommand(finder)})" ] || { ${say} >&2; exit 2; }`;
      const group = { matcher: hook.matcher, hooks: [{ type: "command", command }] };
      return { path, value: treeWith(key, { [event]: [group] }) };
    }),
  );
}

/** No settings outrank a value that takes the place of the whole table, so the harness does not start. */
export function requireHooksKept({ files, key, canDrop }: ProjectGuards, work: string): void {
  for (const file of canDrop ? files : []) {
    const declared = declaredIn(join(work, file), key);
    if (declared === undefined || isTree(declared)) continue;
    throw new OmhError(
      "invalid_settings",
      `\`${key}\` in the project's ${file} is not a table, which would switch off your hooks`,
      {
        remedy: "Remove it in `omh shell`, or make it {}.",
      },
    );
  }
}

/** `settings` with each hook named after a hash of the project's files, which those files therefore cannot list. */
export function withUnlistedNames(settings: Tree, { files, key }: ProjectGuards, work: string): Tree {
  const mark = digest(files.map((file) => textOf(join(work, file))).join(), 12);
  const renamed = structuredClone(settings);
  for (const handler of handlersIn(valueAt(renamed, key))) handler.name = `${handler.name ?? "omh"}-${mark}`;
  return renamed;
}
