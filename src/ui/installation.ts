import { plural, printableLine } from "../core/text.ts";
import type { Images } from "../init/images.ts";
import type { FileChange } from "../profile/install.ts";
import { shortPath } from "./settings.ts";

const VERBS = {
  wrote: ["Wrote", "Would write"],
  refreshed: ["Refreshed", "Would refresh"],
  kept: ["Kept your edited", "Would keep your edited"],
  removed: ["Removed", "Would remove"],
} as const;

const isCopy = ({ path, action, savedAs }: FileChange) =>
  action === "wrote" && !savedAs && /\/(adapters|editors|stacks|base)\/[^/]+$/.test(path);

/** New copies of shipped files are many, so they are counted. Every other change is named. */
export function fileLines(files: FileChange[], home: string, dryRun: boolean): string[] {
  const verb = (action: FileChange["action"]) => VERBS[action][dryRun ? 1 : 0];
  const copies = files.filter(isCopy).length;
  return [
    ...(copies > 0 ? [`${verb("wrote")} ${plural(copies, "shipped file")} under ${shortPath(home)}`] : []),
    ...files
      .filter((file) => !isCopy(file))
      .map(
        ({ path, action, savedAs }) =>
          `${verb(action)} ${shortPath(path)}${savedAs ? `; your version: ${shortPath(savedAs)}` : ""}`,
      ),
  ];
}

export function imageLines({ provisions, images, outdated }: Images): string[] {
  return [
    ...provisions.map((key) => printableLine(`Set provision."${key}" = true`)),
    ...images.map(({ harness, tag }) =>
      tag ? `The image for ${harness} is ${tag}` : `Would build the image for ${harness}`,
    ),
    ...outdated.map(
      (id) =>
        `${id} is on an older image. To move it, keeping its work, stop it and launch again: omh ${id} down`,
    ),
  ];
}
