import { mapStrings } from "../../core/tree.ts";

/** Replaces `${NAME}`, `${NAME:-default}` and `${NAME: -20}` (the last 20 characters), as bash would. */
export function expandVariables<T>(value: T, env: NodeJS.ProcessEnv): T {
  return mapStrings(value, (text) =>
    text.replace(/\$\{(\w+)(?::-([^}]*)|: (-\d+))?\}/g, (_whole, name, fallback = "", tail = 0) =>
      (env[name] || fallback).slice(Number(tail)),
    ),
  );
}
