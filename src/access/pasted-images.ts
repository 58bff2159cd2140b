import { readFile, stat } from "node:fs/promises";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { userHome } from "../core/context.ts";
import { ignored, ignoredAs } from "../core/debug.ts";
import { digest } from "../core/digest.ts";
import { call } from "../sandbox/call.ts";
import { guestOf } from "../sandbox/run.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

const GUEST_FOLDER = "/tmp/omh-images";
const MOST_BYTES = 32 << 20;
const MOST_IMAGES = 20;
/** In hexadecimal: PNG, JPEG, GIF and WebP. */
const SIGNATURES = /^(89504e470d0a1a0a|ffd8ff|474946383[79]61|52494646.{8}57454250)/;
const WORD = /(?:'[^']*'|"[^"]*"|\\.|[^ \t\r\n'"\\])+/gs;

/** Terminals spell a dropped file as a shell word or a URL, and under WSL as Windows does. */
export function pathOf(word: string): string {
  const [, drive, rest = ""] = /^['"]?([a-z]):\\(.*?)['"]?$/i.exec(word) ?? [];
  if (drive) return `/mnt/${drive.toLowerCase()}/${rest.replaceAll("\\", "/")}`;
  const plain = word.replace(
    /'([^']*)'|"([^"]*)"|\\(.)/gs,
    (_all, one, two, escaped) => one ?? two ?? escaped,
  );
  return plain.startsWith("file:") ? fileURLToPath(plain) : plain.replace(/^~(?=\/)/, userHome);
}

async function imageAt(path: string): Promise<{ name: string; content: Buffer } | undefined> {
  const stats = path.startsWith("/") ? await stat(path).catch(ignored) : undefined;
  if (!stats?.isFile() || stats.size > MOST_BYTES) return undefined;
  const content = await readFile(path);
  return SIGNATURES.test(content.toString("hex", 0, 12)) ? { name: basename(path), content } : undefined;
}

/** The images that a paste names, if it names nothing else. */
export async function imagesIn(paste: string) {
  const whole = await imageAt(paste.trim());
  if (whole) return [whole];
  const words = paste.match(WORD) ?? [];
  if (words.length > MOST_IMAGES) return [];
  const images = await Promise.all(words.map((word) => imageAt(pathOf(word))));
  return images.every((image) => image !== undefined) ? images : [];
}

/** Copies the pasted images into the sandbox, outside its worktree, and returns the paste with their paths there. */
export async function deliverImages(sandbox: Sandbox, paste: string): Promise<string> {
  const paths: string[] = [];
  for (const { name, content } of await imagesIn(paste)) {
    const plainName = name.replace(/[^\w.-]+/g, "-").slice(-80);
    const path = `${GUEST_FOLDER}/${digest(content.toString("latin1"), 8)}-${plainName}`;
    const saving = call(guestOf(sandbox), "saveFile", { path, bytes: content.length }, { input: content });
    if (!(await saving.then(() => true, ignoredAs(false)))) return paste;
    paths.push(path);
  }
  return paths.length > 0 ? paths.join(" ") + paste.slice(paste.trimEnd().length) : paste;
}
