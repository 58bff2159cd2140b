import { GUEST } from "../../core/paths.ts";
import { shellCommand } from "../../core/text.ts";
import { isTree, type Tree } from "../../core/tree.ts";
import { canRefuse, nativeHooks, scriptOf } from "../../guest/settle/native-hooks.ts";
import type { Adapter } from "../adapter.ts";
import type { Binding } from "../schema.ts";

/** The longest that any harness waits for a hook. One that it gives up on lets the call through, so omh gives up first. */
const LONGEST_SECONDS = 600;
const MARGIN_SECONDS = 5;

/** A sandbox that has run since before an upgrade may not have the program. */
const RUN_GUARD = `[ -x ${GUEST.bin}/guard ] || exit 2; exec ${GUEST.bin}/guard "$@"`;

export const guardEventOf = ({ events }: Binding<"hooks">): string | undefined =>
  [events["before-tool"]].flat()[0]?.split(":")[0];

/** The binding, where the harness keeps its hooks in the file that `[harness.<name>]` goes into. */
function bindingInSettings({ capabilities: { hooks }, settings }: Adapter): Binding<"hooks"> | undefined {
  return hooks?.path === settings ? hooks : undefined;
}

/** The script of each guard that `[harness.<name>]` declares in the harness's own words. */
export function nativeGuards(adapter: Adapter, own: Tree = {}): string[] {
  const binding = bindingInSettings(adapter);
  if (!binding) return [];
  return nativeHooks(own[binding.key])
    .filter(({ event, handler }) => event === guardEventOf(binding) && canRefuse(handler))
    .map(({ handler }) => scriptOf(handler));
}

function wrapped(handler: unknown, binding: Binding<"hooks">): unknown {
  if (!isTree(handler) || !canRefuse(handler)) return handler;
  const { command, args, timeout } = handler;
  const unit = binding["timeout-unit"] === "ms" ? 1000 : 1;
  const seconds = Math.min(
    Math.ceil(Number(timeout) / unit) || LONGEST_SECONDS,
    LONGEST_SECONDS - MARGIN_SECONDS,
  );
  const inner = Array.isArray(args) ? [command, ...args] : ["bash", "-c", command];
  const words = ["-c", RUN_GUARD, "guard", seconds, ...inner].map(String);
  return {
    ...handler,
    ...(Array.isArray(args)
      ? { command: "bash", args: words }
      : { command: shellCommand(["bash", ...words]) }),
    timeout: (seconds + MARGIN_SECONDS) * unit,
  };
}

/** `[harness.<name>]` with each of its guards run by images/guest/guard, which refuses when the guard cannot run. */
export function withGuardsWrapped(adapter: Adapter, own: Tree): Tree {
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
