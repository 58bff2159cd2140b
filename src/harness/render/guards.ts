import { createHash } from "node:crypto";
import { GUEST } from "../../core/paths.ts";
import { shellCommand } from "../../core/text.ts";
import { isTree, type Tree, treeWith } from "../../core/tree.ts";
import type { Adapter } from "../adapter.ts";
import type { Patch } from "../guest/manifest.ts";
import { canRefuse, type NativeHook, nativeHooks } from "../guest/native-hooks.ts";
import type { Binding } from "../schema.ts";

/** The longest that any harness waits for a hook. One that it gives up on lets the call through, so omh gives up first. */
const LONGEST_SECONDS = 600;
const USUAL_SECONDS = 60;
const MARGIN_SECONDS = 5;

/** A sandbox that has run since before an upgrade may not have the program. Gemini ignores a refusal with no words. */
const RUN_GUARD = `[ -x ${GUEST.bin}/guard ] || { echo omh: restart this sandbox >&2; exit 2; }; exec ${GUEST.bin}/guard "$@"`;

const unitOf = (binding: Binding<"hooks">) => (binding["timeout-unit"] === "ms" ? 1000 : 1);

/** How long the `when`s of one call may take together. A plugin waits for as long as it is left to. */
export function secondsForGuards(binding: Binding<"hooks">): number {
  const usual = binding.render === "plugin" ? LONGEST_SECONDS : USUAL_SECONDS;
  return Math.max(Math.floor(Number(binding.handler.timeout) / unitOf(binding) || usual) - MARGIN_SECONDS, 1);
}

export const guardEventOf = ({ events }: Binding<"hooks">): string | undefined =>
  [events["before-tool"]].flat()[0]?.split(":")[0];

/** The binding, where the harness keeps its hooks in the file that `[harness.<name>]` goes into. */
function bindingInSettings({ capabilities: { hooks }, settings }: Adapter): Binding<"hooks"> | undefined {
  return hooks?.path === settings ? hooks : undefined;
}

export const isGuard = (binding: Binding<"hooks">, { event, handler }: NativeHook): boolean =>
  event === guardEventOf(binding) && canRefuse(handler);

/** Whether the harness would run this hook from `[harness.<name>]`. */
export function runsFromSettings(adapter: Adapter, hook: NativeHook): boolean {
  const { hooks } = adapter.capabilities;
  return Boolean(bindingInSettings(adapter) || (hooks?.trust && isGuard(hooks, hook)));
}

/** The guards that `[harness.<name>]` declares in the harness's own words. */
export function nativeGuards(adapter: Adapter, own: Tree = {}): NativeHook[] {
  const { hooks } = adapter.capabilities;
  if (!hooks) return [];
  return nativeHooks(own[hooks.key]).filter((one) => isGuard(hooks, one) && runsFromSettings(adapter, one));
}

function wrapped<T>(handler: T, binding: Binding<"hooks">): T {
  if (!isTree(handler) || !canRefuse(handler)) return handler;
  const { command, args, timeout } = handler;
  const unit = unitOf(binding);
  const seconds = Math.min(
    Math.ceil(Number(timeout) / unit) || LONGEST_SECONDS,
    LONGEST_SECONDS - MARGIN_SECONDS,
  );
  const inner = Array.isArray(args) ? [command, ...args] : ["bash", "-c", command];
  const words = ["-c", RUN_GUARD, "guard", seconds, ...inner].map(String);
  // A project's settings can set a PATH on which there is no bash.
  return {
    ...handler,
    ...(Array.isArray(args)
      ? { command: "/bin/bash", args: ["-p", ...words] }
      : { command: shellCommand(["/bin/bash", "-p", ...words]) }),
    timeout: (seconds + MARGIN_SECONDS) * unit,
  };
}

/** `[harness.<name>]` with each of its guards run by images/guest/guard, which refuses when the guard cannot run. */
function withGuardsWrapped(adapter: Adapter, own: Tree): Tree {
  const binding = bindingInSettings(adapter);
  const event = binding && guardEventOf(binding);
  if (!binding || !event) return own;
  const declared = own[binding.key];
  if (Array.isArray(declared))
    return {
      ...own,
      [binding.key]: declared.map((one) => (one?.event === event ? wrapped(one, binding) : one)),
    };
  if (!isTree(declared) || !Array.isArray(declared[event])) return own;
  const groups = declared[event].map((group) =>
    Array.isArray(group?.hooks)
      ? { ...group, hooks: group.hooks.map((one: unknown) => wrapped(one, binding)) }
      : group,
  );
  return { ...own, [binding.key]: { ...declared, [event]: groups } };
}

/** Codex skips a hook in silence unless its settings hold this hash of it. omh's own hook is the event's first. */
function trustedGuards(guards: NativeHook[], binding: Binding<"hooks">, settings: string): Patch[] {
  const { path, key, trust = "" } = binding;
  const event = guardEventOf(binding) ?? "";
  const event_name = event.replace(/\B(?=[A-Z])/g, "_").toLowerCase();
  const groups = guards.map(({ matcher, handler }) => {
    const { command, timeout } = wrapped({ command: handler.command, timeout: handler.timeout }, binding);
    return { hooks: [{ async: false, command, timeout, type: "command" }], ...(matcher && { matcher }) };
  });
  const hashes = groups.map((group, at) => {
    const hash = createHash("sha256").update(JSON.stringify({ event_name, ...group }));
    return [`${path}:${event_name}:${at + 1}:0`, { trusted_hash: `sha256:${hash.digest("hex")}` }];
  });
  return [
    { path, value: treeWith(key, { [event]: groups }) },
    { path: settings, value: treeWith(trust, Object.fromEntries(hashes)) },
  ];
}

/** `[harness.<name>]` as patches, in which no guard lets a call through for want of running. */
export function guardedSettings(adapter: Adapter, own: Tree): Patch[] {
  const { settings: path, capabilities } = adapter;
  if (!path) return [];
  const [binding, guards] = [capabilities.hooks, nativeGuards(adapter, own)];
  if (!binding?.trust || guards.length === 0) return [{ path, value: withGuardsWrapped(adapter, own) }];
  const { [binding.key]: declared, ...rest } = own;
  const others = Object.entries(isTree(declared) ? declared : {}).filter(
    ([event]) => event !== guardEventOf(binding),
  );
  const value = { ...rest, [binding.key]: Object.fromEntries(others) };
  return [{ path, value }, ...trustedGuards(guards, binding, path)];
}
