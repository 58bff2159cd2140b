import { shellCommand } from "../../core/text.ts";
import { isTree, type Tree } from "../../core/tree.ts";

/** A hook as a harness's own settings declare it. */
export interface NativeHook {
  event: string;
  matcher: string;
  handler: Tree;
}

const tables = (value: unknown): Tree[] => (Array.isArray(value) ? value.filter(isTree) : []);

/** As omh stores it. TOML has no null, and a harness takes one for a key that is not there. */
const withoutNulls = (handler: Tree): Tree =>
  JSON.parse(JSON.stringify(handler, (_key, value) => value ?? undefined));

/** Reads either layout: one list, or groups under each event. */
export function nativeHooks(declared: unknown): NativeHook[] {
  if (!isTree(declared)) {
    return tables(declared).map(({ event, matcher, ...handler }) => ({
      event: `${event}`,
      matcher: `${matcher ?? ""}`,
      handler: withoutNulls(handler),
    }));
  }
  return Object.entries(declared).flatMap(([event, groups]) =>
    tables(groups).flatMap(({ matcher, hooks }) =>
      tables(hooks).map((handler) => ({
        event,
        matcher: `${matcher ?? ""}`,
        handler: withoutNulls(handler),
      })),
    ),
  );
}

/** The handlers of a table of groups, as they are in it. */
export function handlersIn(declared: unknown): Tree[] {
  const groups = Object.values(isTree(declared) ? declared : {}).flatMap(tables);
  return groups.flatMap(({ hooks }) => tables(hooks));
}

/** Whether a handler before a tool can stop it. One that the harness does not wait for cannot. */
export const canRefuse = (handler: Tree): boolean => typeof handler.command === "string" && !handler.async;

/** With `args`, the command is a program and no shell reads it. */
export function scriptOf({ command, args }: Tree): string {
  return Array.isArray(args) ? shellCommand([command, ...args].map(String)) : String(command);
}
