import { existsSync, lstatSync, readFileSync } from "node:fs";
import { basename, dirname, extname, join, relative, resolve } from "node:path";
import { userHome } from "../../core/context.ts";
import { writeAtomic } from "../../core/files.ts";
import { GUEST } from "../../core/paths.ts";
import { commandsOf } from "../../core/shell-needs.ts";
import { mapStrings, type Tree } from "../../core/tree.ts";
import { filesBelow } from "../../profile/entries.ts";
import { readVerbatim } from "../../profile/source.ts";
import { guardFilesFolder } from "../guard-files.ts";
import { scriptOf } from "../guest/native-hooks.ts";
import { orNothing } from "./host.ts";
import type { Importing, Source } from "./outcome.ts";

const SCRIPT = /\.((ba|z)?sh|py|[cm]?[jt]s|rb|pl|php|jq|awk)$/;
/** An interpreter reads these beside a script without being told to. */
const IMPLIED = /^(__init__\.py|package\.json)$/;
/** A copy of a home folder names the home that it was taken from. */
const HOME = /^(~|\$HOME|\$\{HOME\}|\/(Users|home)\/[^/]+)\//;
const PLUGIN_ROOT = /\$\{?CLAUDE_PLUGIN_ROOT\}?/g;
const RUNNER = /(^|\/)(python[\d.]*|node|(ba|z)?sh|ruby|perl|php|uvx?|bunx?|deno|npx|tsx|jq|awk|timeout)$/;
/** Lines that load code by a name, or from the script's own folder. */
const LOADS = /^.*\b(import|require(_relative)?|dirname|BASH_SOURCE|\w*DIR)\b.*$/gm;
const MOST_FILES = 200;

/** A folder of this machine, and its place below the sandbox's home. */
interface Root {
  host: string;
  guest: string;
}

interface GuardFileLocation {
  root: Root;
  path: string;
}

export interface CarriedGuard {
  /** With this machine's paths spelled as a sandbox has them. */
  handler: Tree;
  /** Each file's place below the sandbox's home, and where it is on this machine. */
  files: Map<string, string>;
}

const textOf = (path: string) => orNothing(() => readVerbatim(path));

function isScript(path: string): boolean {
  const text = textOf(path);
  return text !== undefined && (SCRIPT.test(path) || text.startsWith("#!"));
}

/** A file of `export` lines may be called a script too, but it holds keys and has no such line. */
const isProgram = (path: string) => textOf(path)?.startsWith("#!") ?? false;

/** The plugin, or the folder called `hooks`, that a file is in. All that is there was written for hooks. */
function ownFolder({ root, path }: GuardFileLocation): string | undefined {
  const hooks = /^(.*\/)?\.?hooks(?=\/)/.exec(relative(root.host, path))?.[0];
  return root.guest ? root.host : hooks && join(root.host, hooks);
}

/** The files beside a script that it uses. Outside its own folder a mention is not enough: guards name private files. */
function usedBeside(place: GuardFileLocation, text: string): string[] {
  const own = ownFolder(place);
  const folder = own ?? dirname(place.path);
  const uses = own ? text : (text.match(LOADS) ?? []).join("\n");
  const words = new Set([...(uses.match(/[\p{L}\d_.-]+/gu) ?? []), ...(uses.match(/[\p{L}\d_-]+/gu) ?? [])]);
  const isNamed = (name: string) =>
    words.has(name) ||
    (SCRIPT.test(name) && words.has(basename(name, extname(name)))) ||
    (own && IMPLIED.test(name));
  return (orNothing(() => filesBelow(folder, own ? 8 : 0)) ?? [])
    .filter((name) => !/(^|\/)\./.test(name) && isNamed(basename(name)))
    .map((name) => join(folder, name))
    .filter((file) => isScript(file) || (own && !isLink(file) && textOf(file) !== undefined));
}

const isLink = (path: string) => lstatSync(path).isSymbolicLink();

/** A guard, and the scripts of this machine that it runs. */
export function carriedGuard(
  written: Tree,
  { home = userHome() }: Importing,
  plugin: Source["plugin"],
): CarriedGuard {
  const ofHome = { host: home, guest: "" };
  const ofPlugin = plugin && { host: plugin.root, guest: `.omh-plugins/${plugin.name}` };
  const pluginRoot = `${GUEST.home}/${ofPlugin?.guest}`;
  const placeOf = (word: string): GuardFileLocation | undefined => {
    const isOfPlugin = ofPlugin && word.startsWith(`${pluginRoot}/`);
    const root = isOfPlugin ? ofPlugin : ofHome;
    const start =
      [`${pluginRoot}/`, `${userHome()}/`].find((one) => word.startsWith(one)) ?? HOME.exec(word)?.[0];
    const path = resolve(root.host, word.slice(start?.length));
    return start && path.startsWith(`${resolve(root.host)}/`) && isScript(path) ? { root, path } : undefined;
  };
  const rooted = (text: string) => (ofPlugin ? text.replace(PLUGIN_ROOT, pluginRoot) : text);
  const nameOf = ({ root, path }: GuardFileLocation) => join(root.guest, relative(root.host, path));

  const files = new Map<string, string>();
  const take = (place: GuardFileLocation): void => {
    if (files.has(nameOf(place)) || files.size >= MOST_FILES) return;
    files.set(nameOf(place), place.path);
    if (!isScript(place.path)) return;
    const text = rooted(textOf(place.path) ?? "");
    for (const path of usedBeside(place, text)) take({ ...place, path });
    for (const called of text.split(/[\s"'=;|&<>()]+/).flatMap((word) => placeOf(word) ?? []))
      if (ownFolder(called) || isProgram(called.path)) take(called);
  };

  // Homebrew's programs are on a sandbox's PATH, if it has them at all.
  let handler = mapStrings(written, (text) => rooted(text).replaceAll("/opt/homebrew/bin/", ""));
  const run = commandsOf(scriptOf(handler)).flatMap(([program = "", ...args]) => [
    program,
    ...args.filter((word) => {
      const place = placeOf(word);
      return place && (ownFolder(place) || (RUNNER.test(program) && word === args.find(placeOf)));
    }),
  ]);
  for (const word of run) {
    const place = placeOf(word);
    if (!place) continue;
    take(place);
    if (!word.startsWith("/") || place.root !== ofHome) continue;
    const itsHome = word.slice(0, -nameOf(place).length);
    handler = mapStrings(handler, (text) => text.replaceAll(itsHome, `${GUEST.home}/`));
  }
  // A plugin's scripts find its folder by this variable.
  if (ofPlugin && files.size > 0 && !handler.args)
    handler.command = `export CLAUDE_PLUGIN_ROOT=${pluginRoot}; ${handler.command}`;
  return { handler, files };
}

/** Copies them in, and overwrites nothing. Returns what the user should know. */
export function copyGuardFiles({ files }: CarriedGuard, { adapter, dryRun }: Importing): string[] {
  const folder = guardFilesFolder(adapter);
  const [copied, differing]: [string[], string[]] = [[], []];
  for (const [name, from] of files) {
    const [to, content] = [join(folder, name), readFileSync(from)];
    if (!existsSync(to)) {
      if (!dryRun) writeAtomic(to, content, 0o700);
      copied.push(name);
    } else if (!readFileSync(to).equals(content)) differing.push(name);
  }
  return [
    ...(copied.length > 0 ? [`${copied.join(", ")} copied to ${folder}`] : []),
    ...(differing.length > 0 ? [`${folder} keeps its own ${differing.join(", ")}, which differs`] : []),
  ];
}
