import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { digest } from "../../core/digest.ts";
import { GUEST } from "../../core/paths.ts";
import { commandsOf, needsOf } from "../../core/shell-needs.ts";
import { isTree, merged, type Tree, valueAt } from "../../core/tree.ts";
import { inHome } from "../../home/layout.ts";
import { inCheckout, requireInside } from "../../profile/checkout.ts";
import { editSettings } from "../../profile/edit.ts";
import { filesIn } from "../../profile/entries.ts";
import { parseHook } from "../../profile/hooks.ts";
import { loadSettings } from "../../profile/profile.ts";
import { saveSource } from "../../profile/save.ts";
import { readJson, statSource } from "../../profile/source.ts";
import { HOOK_MOMENTS, TOOL_KINDS } from "../../profile/types.ts";
import { useEntries } from "../../profile/use.ts";
import type { Adapter } from "../adapter.ts";
import { type NativeHook, nativeHooks, scriptOf } from "../guest/native-hooks.ts";
import { isGuard, runsFromSettings } from "../render/guards.ts";
import { carriedGuard, copyGuardFiles } from "./guard-files.ts";
import { hostPathIn, portable, readNative } from "./host.ts";
import { type Importing, orSkipped, type Result, type Source, skipped } from "./outcome.ts";
import { Room } from "./room.ts";

/** Signs that a command reads the harness's payload or answers in its protocol. A script may do either. */
const SPEAKS_PROTOCOL =
  /\b(jq|cat|read|xargs|stdin|exit|python3?|node|bash|sh|bun|uvx?|npx(?! (prettier|eslint|tsc|biome)))\b|CLAUDE_|GEMINI_|[{]"|\.(sh|py|[cm]?[jt]s)\b|(^|[;&|] *)\.?\//;
const HOST_ONLY = /\b(osascript|afplay|terminal-notifier|notify-send|paplay|powershell\.exe)\b|^say /;

/** The kinds of tool that a matcher stands for, if it names whole kinds and nothing else. */
function toolKinds({ tools }: Adapter, matcher: string): string[] | undefined {
  if (["", "*", ".*"].includes(matcher)) return [];
  const named = matcher.split("|");
  // Claude Code's rarer edit tools are seldom listed, and mean nothing else.
  const isNamed = (tool: string) => named.includes(tool) || /^(Multi|Notebook)Edit$/.test(tool);
  const kinds = TOOL_KINDS.filter((kind) => tools[kind].length > 0 && tools[kind].every(isNamed));
  return named.every((tool) => kinds.some((kind) => tools[kind].includes(tool))) ? kinds : undefined;
}

/** The hook in omh's words, or why it would not do the same there. */
function translate(adapter: Adapter, { event, matcher, handler }: NativeHook): Tree | string {
  const events = adapter.capabilities.hooks?.events ?? {};
  const on = HOOK_MOMENTS.find((moment) => [events[moment]].flat()[0] === event);
  const { command, type: _, timeout: __, name: ___, ...others } = handler;
  const tools = toolKinds(adapter, matcher);
  if (!on) return `omh has no moment like ${event}`;
  if (typeof command !== "string" || Object.keys(others).length > 0) return "it is more than a command";
  if (!tools) return `omh has no word for the matcher ${matcher}`;
  // Its exit status is how a hook before a tool says no.
  if (on === "before-tool" || SPEAKS_PROTOCOL.test(command))
    return `it may depend on ${adapter.name}'s own hook protocol`;
  if (on === "session-start") return { on, capture: command, inject: "$OMH_CAPTURE" };
  return { on, ...(tools.length > 0 ? { tools } : {}), run: command };
}

async function addNeutral(name: string, hook: Tree, { repo, dryRun }: Importing): Promise<Result> {
  const file = join(repo ? inCheckout(repo, "hooks") : inHome.hooks(), `${name}.json`);
  if (repo) for (const path of [inCheckout(repo), inCheckout(repo, "hooks"), file]) requireInside(repo, path);
  // Under any name: the user may have renamed it, or the harness have reordered its keys, and it must not run twice.
  const same = filesIn(dirname(file), ".json").find(({ path }) => isDeepStrictEqual(readJson(path), hook));
  if (same) return { name: same.name, status: "present" };
  if (statSource(file)) return skipped(name, "there is another of that name");
  // A hook that the catalogue refuses would stop every launch.
  parseHook(name, hook, "as a hook", "yours");
  new Room(dirname(file)).take();
  if (!dryRun) saveSource(file, `${JSON.stringify(hook, null, 2)}\n`, repo ? 0o644 : 0o600);
  if (!dryRun && repo) await useEntries(repo, "hooks", [name], false);
  return { name, status: "added" };
}

/** A hook that omh cannot say in its own words goes on working in the harness that it was written for. */
async function addNative(
  name: string,
  why: string,
  { event, matcher, handler }: NativeHook,
  { adapter, dryRun }: Importing,
): Promise<Result> {
  const { key = "", render } = adapter.capabilities.hooks ?? {};
  if (!runsFromSettings(adapter, { event, matcher, handler })) return skipped(name, why);
  const matching = matcher ? { matcher } : {};
  const ours =
    render === "list"
      ? [{ event, ...matching, ...handler }]
      : { [event]: [{ ...matching, hooks: [handler] }] };
  const held = loadSettings(undefined).harness[adapter.name]?.[key];
  if (nativeHooks(held).some((one) => isDeepStrictEqual(one, { event, matcher, handler })))
    return { name, status: "present" };
  const { value } = merged({ value: ours }, held ? { value: held } : {});
  const change = isTree(value) ? { path: [key, event], value: value[event] } : { path: [key], value };
  await editSettings(undefined, "yours", [{ ...change, path: ["harness", adapter.name, ...change.path] }], {
    dryRun,
  });
  return {
    name,
    status: "added",
    note: `for ${adapter.name} alone, under [harness.${adapter.name}]: ${why}`,
  };
}

/** A hook that only rings or shows a notice has nothing to refuse. */
const onlyNotifies = (script: string) =>
  commandsOf(script).every((words) => words.length === 0 || HOST_ONLY.test(words.join(" ")));

/** A guard is never left out for what it needs. It comes with its scripts, and refuses if it still cannot run. */
async function addGuard(
  name: string,
  found: NativeHook,
  { plugin }: Source,
  importing: Importing,
): Promise<Result> {
  const guard = carriedGuard(found.handler, importing, plugin);
  const script = scriptOf(guard.handler);
  const isCopied = (need: string) => guard.files.has(need.slice(GUEST.home.length + 1));
  const lacking = needsOf(script)
    .map((need) => need.replace(/^</, ""))
    .filter((need) => (hostPathIn(need) && !isCopied(need)) || HOST_ONLY.test(need));
  const why = `it may depend on ${importing.adapter.name}'s own hook protocol`;
  const result = await addNative(name, why, { ...found, handler: guard.handler }, importing);
  if (result.status === "skipped") return { ...result, note: `${result.note}, so it will guard nothing` };
  const notes = [
    ...[result.note ?? [], copyGuardFiles(guard, importing)].flat(),
    ...lacking.map((need) => `it refuses the calls for which it needs ${need}, which no sandbox has`),
  ];
  return { ...result, note: notes.join("; ") || undefined };
}

export async function importHooks(source: Source, importing: Importing): Promise<Result[]> {
  const [{ path, plugin }, { adapter, home }] = [source, importing];
  const binding = adapter.capabilities.hooks;
  const results: Result[] = [];
  for (const found of nativeHooks(valueAt(await readNative(path), binding?.key ?? "hooks"))) {
    const words = `${plugin?.name ?? adapter.name}-${found.event}`
      .replace(/\B(?=[A-Z])|\W+/g, "-")
      .toLowerCase();
    const name = `${words}-${digest(JSON.stringify(found), 6)}`;
    const written = typeof found.handler.command === "string" ? found.handler.command : "";
    const command = portable(written, { home, plugin: plugin?.root });
    const hook = { ...found, handler: { ...found.handler, ...(command ? { command } : {}) } };
    if (binding && isGuard(binding, found) && !onlyNotifies(written)) {
      const add = () => addGuard(name, found.handler.args ? found : hook, source, importing);
      results.push(...(await orSkipped(name, async () => [await add()])));
      continue;
    }
    if (command === undefined || HOST_ONLY.test(command)) {
      const needed = HOST_ONLY.exec(command ?? "")?.[0].trim() ?? hostPathIn(written);
      results.push(skipped(name, `it runs ${needed}, which no sandbox has`));
      continue;
    }
    const neutral = translate(adapter, hook);
    const add = () =>
      typeof neutral === "string"
        ? addNative(name, neutral, hook, importing)
        : addNeutral(name, neutral, importing);
    results.push(...(await orSkipped(name, async () => [await add()])));
  }
  return results;
}
